"""Finds ROS 1 and ROS 2 recordings by their content, and reads their messages."""

import datetime
import re
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from rosbags.interfaces import Connection, MessageDefinitionFormat
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, TypesysError, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from overbore.errors import InputError
from overbore.pipe.formats.storage import Part, container, open_part

ASCAN_TYPE = "overbore_msgs/msg/AScan"
ASCAN_DEFINITION = "std_msgs/Header header\nfloat64 sample_rate_hz\nfloat64 delay_s\nint16[] samples\n"
METADATA = "metadata.yaml"
ROS1_SPLIT = re.compile(r"(.*\d{4}(?:-\d\d){5})_\d+")  # `rosbag record --split` numbers its parts after the time


@dataclass(frozen=True)
class Bag:
    """One recording, which may be split over several files."""

    name: str
    path: Path  # the file, or a ROS 2 recording's folder
    files: tuple[Path, ...]
    missing: tuple[str, ...] = ()  # parts that its metadata names and that are not there


def find_bags(path: Path) -> list[Bag]:
    """The recordings at or under a path."""
    if not path.is_dir():
        if path.name == METADATA:
            return find_bags(path.parent)
        return [Bag(path.stem, path, (path,))] if container(path) else []
    children = sorted((child for child in path.iterdir() if not child.name.startswith(".")), key=_in_number_order)
    files = [child for child in children if child.is_file() and container(child)]
    metadata = (path / METADATA).read_text("utf-8", "replace") if (path / METADATA).is_file() else ""
    numbered = all(re.fullmatch(rf"{re.escape(path.name)}(_\d+)?\.(mcap|db3)(\.zstd)?", file.name) for file in files)
    if "rosbag2_bagfile_information" in metadata or (files and numbered):  # a power loss leaves no metadata
        named = {Path(name).name for name in re.findall(r"([^\s\"']+\.(?:mcap|db3))", metadata)}
        missing = sorted(name for name in named if not any(name in file.name for file in files))
        return [Bag(path.resolve().name, path, tuple(files), tuple(missing))]
    splits: dict[str, list[Path]] = {}
    for file in files:
        if container(file) != "zstd" or ".db3" in file.suffixes or ".mcap" in file.suffixes:
            split = ROS1_SPLIT.fullmatch(file.stem)
            splits.setdefault(split[1] if split else file.name, []).append(file)
    bags = [Bag(key if len(parts) > 1 else parts[0].stem, parts[0], tuple(parts)) for key, parts in splits.items()]
    return bags + [bag for child in children if child.is_dir() for bag in find_bags(child)]


def _in_number_order(path: Path) -> list[str]:
    return [piece.zfill(12) if piece.isdigit() else piece for piece in re.split(r"(\d+)", path.name)]


@dataclass(frozen=True)
class Topic:
    """A topic's name, type and number of messages."""

    name: str
    type: str
    messages: int


@dataclass(frozen=True)
class Message:
    """A message that has not been decoded yet."""

    topic: str
    logged_s: float
    raw: bytes
    _connection: Connection
    _part: Part

    def decode(self) -> Any:
        """The message as an object."""
        kind, definition = self._connection.msgtype, self._connection.msgdef
        text = definition.data if definition.format == MessageDefinitionFormat.MSG else ""
        try:
            store = _typestore(kind, text)
            return (store.deserialize_ros1 if self._part.ros1 else store.deserialize_cdr)(self.raw, kind)
        except (SerdeError, TypesysError, KeyError) as error:
            problem = f"a {kind} on {self.topic} cannot be decoded ({error})"
            raise InputError(self._part.path, problem, "Record again with type definitions.") from error


@cache
def _typestore(kind: str, definition: str) -> Typestore:
    """A store for each definition, since one bag can hold two that disagree."""
    store = get_typestore(Stores.EMPTY if definition else Stores.LATEST)
    store.register(
        get_types_from_msg(definition, kind) if definition else get_types_from_msg(ASCAN_DEFINITION, ASCAN_TYPE)
    )
    return store


@dataclass(frozen=True)
class OpenBag:
    """The parts of a recording, read one after another."""

    parts: list[Part]
    notes: list[str]  # what was lost

    @property
    def topics(self) -> list[Topic]:
        """Every topic, once for each of its types."""
        counts: dict[tuple[str, str], int] = {}
        for part in self.parts:
            for connection in part.connections:
                key = (connection.topic, connection.msgtype)
                counts[key] = counts.get(key, 0) + connection.msgcount
        return [Topic(name, kind, count) for (name, kind), count in sorted(counts.items())]

    @property
    def span_s(self) -> tuple[float, float]:
        """When the first and last messages were logged, in seconds since 1970."""
        spans = [part.span_ns for part in self.parts if any(c.msgcount for c in part.connections)] or [(0, 0)]
        return min(start for start, _ in spans) / 1e9, max(end for _, end in spans) / 1e9

    @property
    def date(self) -> datetime.date | None:
        """The day of the recording in UTC, unless the recorder's clock was never set."""
        day = datetime.datetime.fromtimestamp(self.span_s[0], datetime.UTC).date()
        return day if day.year >= 2007 else None

    def messages(self, topics: Collection[str]) -> Iterator[Message]:
        """The messages of these topics, as they were logged."""
        for part in self.parts:
            if wanted := [connection for connection in part.connections if connection.topic in topics]:
                for connection, logged_ns, raw in part.messages(wanted):
                    yield Message(connection.topic, logged_ns / 1e9, raw, connection, part)


@contextmanager
def open_bag(bag: Bag) -> Iterator[OpenBag]:
    """Open every part of a recording that is there, keeping what is whole of one that was cut off."""
    if not bag.files:
        missing = ", ".join(bag.missing) or "a data file"
        raise InputError(bag.path, f"its {METADATA} names {missing}, which is not there", "Copy the whole folder.")
    with ExitStack() as stack:
        parts = [open_part(file, stack) for file in bag.files]
        notes = [f"The recording's part {name} is missing, and what it held is not inspected." for name in bag.missing]
        yield OpenBag(parts, notes + [part.loss for part in parts if part.loss])


def describe(bag: Bag) -> dict[str, Any]:
    """What is in a recording, for `info`."""
    with open_bag(bag) as opened:
        start_s, end_s = opened.span_s
        return {
            "name": bag.name,
            "format": "ROS 1" if opened.parts[0].ros1 else "ROS 2",
            "files": len(bag.files),
            "date": opened.date and opened.date.isoformat(),
            "duration_s": round(end_s - start_s, 3),
            "topics": [vars(topic) for topic in opened.topics],
            "notes": opened.notes,
        }
