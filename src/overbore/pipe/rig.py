"""`rig.toml` and `--runs`: what an operator knows and a recording cannot say."""

import datetime
import math
import tomllib
from pathlib import Path, PureWindowsPath
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from overbore.errors import InputError
from overbore.tables import GROUPED, NUMBER, column_key, read_table, read_text

RUN_COLUMNS = ("recording", "source", "name", "file", "video")
ASIDES = ("remark", "remarks", "note", "notes", "comment", "comments")  # columns that crews keep for themselves
Sections = dict[str, dict[str, Any]]


def _decimal_comma(value: object) -> object:
    plain = isinstance(value, str) and NUMBER.fullmatch(value) and not GROUPED.fullmatch(value)
    return str(value).replace(",", ".") if plain else value


def _iso_date(value: object) -> object:
    try:
        return datetime.date.fromisoformat(value[:10].replace("/", "-")) if isinstance(value, str) else value
    except ValueError as error:
        raise ValueError("write it year first, as 2026-06-14, so that day and month cannot be mixed up") from error


Number = Annotated[float, BeforeValidator(_decimal_comma)]
Word = BeforeValidator(lambda value: column_key(str(value)))


class Section(BaseModel):
    """A table of the rig file. Every key is optional, and unknown keys are refused."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)


class PipeSection(Section):
    """The pipe, as its owner knows it."""

    pipe_id: str | None = None
    from_manhole: str | None = None
    to_manhole: str | None = None
    street: str | None = None
    material: Annotated[str, BeforeValidator(lambda value: str(value).strip().casefold())] | None = None
    diameter_mm: Annotated[Number, Field(ge=50, le=5000)] | None = None
    wall_mm: Annotated[Number, Field(ge=1, le=500)] | None = None
    length_m: Annotated[Number, Field(gt=0)] | None = None
    location: Annotated[Literal["central", "trunk_road", "other_road", "other"], Word] | None = None
    soil_factor: Annotated[Literal[0, 6, 8, 10], BeforeValidator(int)] | None = None


class RunSection(Section):
    """How this run was driven."""

    start_offset_m: Number = 0.0
    reversed: bool = False
    distance_log: Path | None = None
    date: Annotated[datetime.date, BeforeValidator(_iso_date)] | None = None
    operator: str | None = None


class CameraSection(Section):
    """For video, and for recordings with no CameraInfo."""

    field_of_view_deg: Annotated[Number, Field(ge=30, le=170)] | None = None  # horizontal
    counter_unit: Annotated[Literal["m", "ft"], Word] | None = None  # for a counter that shows none


class UltrasoundSection(Section):
    """The probe, and the names of the A-scan message's fields."""

    velocity_m_s: Annotated[Number, Field(ge=500, le=13000)] | None = None
    probe: Literal["auto", "delay-line", "contact"] = "auto"
    readings: Path | None = None
    probe_angle_deg: Number | None = None  # where the recording has no transform for the probe
    probe_offset_m: Number | None = None  # likewise: ahead of base_link
    samples_field: str = "samples"
    rate_field: str = "sample_rate_hz"
    delay_field: str = "delay_s"


class TopicsSection(Section):
    """Needed only where a recording has several topics of one type. `none` leaves a sensor out."""

    camera: str | None = None
    camera_info: str | None = None
    lidar: str | None = None
    ultrasound: str | None = None
    odometry: str | None = None
    imu: str | None = None


class MountSection(Section):
    """A sensor's frame in base_link, in place of `/tf_static`."""

    xyz_m: tuple[float, float, float] = (0.0, 0.0, 0.0)
    rpy_deg: tuple[float, float, float] = (0.0, 0.0, 0.0)


class Rig(Section):
    """Everything that `rig.toml` may hold."""

    pipe: PipeSection = PipeSection()
    run: RunSection = RunSection()
    camera: CameraSection = CameraSection()
    ultrasound: UltrasoundSection = UltrasoundSection()
    topics: TopicsSection = TopicsSection()
    mounts: dict[Literal["camera", "lidar", "ultrasound", "imu"], MountSection] = {}

    @property
    def files(self) -> list[Path]:
        """The tables that it names."""
        return [file for file in (self.run.distance_log, self.ultrasound.readings) if file]

    def under(self, other: "Rig") -> "Rig":
        """This rig, with every key that `other` sets taken from there."""
        ours, theirs = self.model_dump(exclude_unset=True), other.model_dump(exclude_unset=True)
        return Rig.model_validate({name: ours.get(name, {}) | theirs.get(name, {}) for name in ours | theirs})


COLUMN_SECTIONS = {key: name for name in ("pipe", "run", "camera", "ultrasound") for key in Rig().model_dump()[name]}


def read_rig(path: Path) -> Rig:
    """Read a `rig.toml`."""
    try:
        stored = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        remedy = "Put text in straight quotes, and write numbers with a decimal point and no unit."
        raise InputError(path, f"it is not valid TOML ({error})", remedy) from error
    return _validated(_lower_keys(stored), path, "")


def read_runs(path: Path) -> dict[str, Rig]:
    """Read a day's table: for each recording's name, in lower case, the keys that its row sets."""
    table = read_table(path, RUN_COLUMNS)
    label = next(column for column in RUN_COLUMNS if column in table)
    columns = {key: _rig_key(key, path) for key in table.keys if key not in ("", label, *ASIDES)}
    rigs: dict[str, Rig] = {}
    for row, (name, line) in enumerate(zip(table.text(label), table.lines, strict=True)):
        sections: Sections = {}
        for column, key in columns.items():
            value: str | float = table.text(column)[row]
            if key.endswith(("_m", "_mm", "_deg", "_m_s", "_factor")):
                value = table.number(str(value), line, column)
            if value != "" and not (isinstance(value, float) and math.isnan(value)):
                sections.setdefault(COLUMN_SECTIONS[key], {})[key] = value
        name = name.replace("\\", "/").rstrip("/").casefold()
        if not name or name in rigs:
            problem = f"line {line} names {name!r} again" if name else f"line {line} names no recording"
            raise InputError(path, problem, "Give each recording one row.")
        rigs[name] = _validated(sections, path, f"on line {line}, ")
    return rigs


def _rig_key(column: str, path: Path) -> str:
    for key, section in COLUMN_SECTIONS.items():
        if column in (key, f"{section}_{key}"):
            return key
    raise InputError(path, f"the column {column} is not known", f"Use only: {', '.join(COLUMN_SECTIONS)}.")


def _lower_keys(value: Any) -> Any:
    return {column_key(key): _lower_keys(inner) for key, inner in value.items()} if isinstance(value, dict) else value


def _validated(sections: Sections, path: Path, where: str) -> Rig:
    for section, key in (("run", "distance_log"), ("ultrasound", "readings")):
        if isinstance(keys := sections.get(section), dict) and key in keys:
            keys[key] = (path.parent / PureWindowsPath(str(keys[key])).as_posix()).resolve()
    try:
        return Rig.model_validate(sections)
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(str(part) for part in first["loc"][:2])
        unknown = first["type"] == "extra_forbidden"
        problem = f"{key} is not a known key" if unknown else f"{key} is {first['input']!r} ({first['msg']})"
        raise InputError(path, where + problem, "Correct it; docs/files.md lists the keys.") from error
