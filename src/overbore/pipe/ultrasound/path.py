"""The probe's path along the wall: A-scans or a gauge's readings, reduced to one reading every few millimetres."""

from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from overbore.arrays import Floats
from overbore.findings import Plot
from overbore.pipe.branch import Setting
from overbore.pipe.measurements import AScans, Readings
from overbore.pipe.ultrasound.echoes import envelopes
from overbore.pipe.ultrasound.thickness import VELOCITIES_M_S, Gauged, joined, measure, thickness_mm, unmasked

CELL_M = 0.004  # less than a beam's width, so the scans within one cell show the same wall and can be averaged
STACKS_AT_ONCE = 256
PLOT_POINTS = 256
LEAST_ANSWERED = 0.05  # with fewer steady back walls than this share, those that were seen are grain scatter
FAINTEST_SURFACE = 0.06  # of its usual echo; what is fainter may be scatter, and no place to time the wall from
GAUGE_ERROR_MM, GAUGE_QUALITY = 0.2, 0.7  # for readings that come with no echo to judge them by


@dataclass(frozen=True)
class ProbePath:
    """One entry for each cell that the probe crossed, in order of chainage. What is not known is NaN."""

    chainage_m: Floats
    angle_deg: Floats
    thickness_mm: Floats
    error_mm: Floats
    quality: Floats  # 0 where there is no reading
    surface_s: Floats  # when the inner surface's echo came, after the transmit pulse
    surface_peak: Floats

    @property
    def pitch_m(self) -> float:
        """The usual distance between entries."""
        return max(CELL_M, float(np.median(np.diff(self.chainage_m)))) if len(self.chainage_m) > 1 else CELL_M


class Recorder:
    """Gauges A-scans as they come, and keeps their envelopes on the wall's scratch disk for the plots."""

    def __init__(self, setting: Setting) -> None:
        self._setting = setting
        self._waiting: list[AScans] = []
        self._places: list[Floats] = []  # rows of chainage and angle
        self._gauged: list[Gauged] = []
        self._readings: list[Readings] = []
        # In each cell: its reading's quality, the record's start and length in microseconds, and then the envelope.
        self._shown = setting.wall.layer(1, CELL_M, np.float32, -1, (3 + PLOT_POINTS,))

    def add(self, measurement: AScans | Readings) -> None:
        """Take the next batch."""
        if isinstance(measurement, Readings):
            self._readings.append(measurement)
        elif measurement.samples.shape[1] >= 32 and measurement.rate_hz > 0:
            if self._waiting and _sampling(self._waiting[0]) != _sampling(measurement):
                self._gauge_waiting()
            self._waiting.append(_stacked(measurement))
            if sum(len(stacks.time_s) for stacks in self._waiting) >= STACKS_AT_ONCE:
                self._gauge_waiting()

    def finish(self) -> ProbePath:
        """The path, with the clearest reading of each cell that was crossed more than once."""
        self._gauge_waiting()
        path = self._from_echoes() if self._gauged else _from_readings(self._readings)
        cell = np.floor(path.chainage_m / CELL_M)
        order = np.lexsort((-np.nan_to_num(path.surface_peak), np.nan_to_num(path.thickness_mm) * (not self._gauged),
                            -path.quality, cell))  # fmt: skip
        best = order[np.diff(cell[order], prepend=-np.inf) > 0]
        return ProbePath(*(getattr(path, field.name)[best] for field in fields(path)))

    def plot(self, chainage_m: float, sound_m: float | None) -> tuple[Plot, ...]:
        """The A-scan's envelope at a place, beside that of sound wall. None is kept of a gauge's readings."""
        (x, y), (sound_x, sound_y) = (self._curve(at_m) for at_m in (chainage_m, sound_m))
        labels: dict[str, Any] = {"title": "A-scan", "x_label": "Time (µs)", "y_label": "Echo (% of the strongest)"}
        return (Plot(**labels, x=x, y=y, reference_x=sound_x, reference_y=sound_y),) if x else ()

    def _curve(self, chainage_m: float | None) -> tuple[tuple[float, ...], tuple[float, ...]]:
        cell = self._shown.patch(chainage_m or 0, chainage_m or 0, None, None)[0, 0].astype(float)
        if chainage_m is None or cell[0] < 0:
            return (), ()
        time_us = cell[1] + cell[2] * np.arange(PLOT_POINTS) / PLOT_POINTS
        return tuple(time_us.round(2).tolist()), tuple((100 * cell[3:] / (cell[3:].max() or 1)).round(1).tolist())

    def _gauge_waiting(self) -> None:
        if not self._waiting:
            return
        batch, self._waiting = self._waiting, []
        delay_s = batch[0].delay_s
        envelope = envelopes(np.concatenate([stacks.samples for stacks in batch], dtype=np.float32), batch[0].rate_hz)
        gauged = measure(envelope, delay_s, self._setting.rig.ultrasound.probe)
        places = np.concatenate([_places(stacks) for stacks in batch])
        self._gauged.append(replace(gauged, front_s=gauged.front_s + delay_s, repeat_s=gauged.repeat_s + delay_s))
        self._places.append(places)
        starts = np.arange(PLOT_POINTS) * envelope.values.shape[1] // PLOT_POINTS
        axis_us = np.tile([delay_s * 1e6, envelope.duration_s * 1e6], (len(places), 1))
        cells = np.column_stack([gauged.quality, axis_us, np.maximum.reduceat(envelope.values, starts, axis=1)])
        column = self._shown.column(places[:, 0])
        for view, part in self._shown.views(int(column.min()), int(column.max()) + 1):
            offset = column - column.min() - part.start
            inside = np.flatnonzero((offset >= 0) & (offset < view.shape[1]))
            better = inside[cells[inside, 0] > view[0, offset[inside], 0]]
            better = better[np.argsort(cells[better, 0])]
            view[0, offset[better]] = cells[better]

    def _from_echoes(self) -> ProbePath:
        gauged, (chainage_m, angle_deg) = unmasked(joined(self._gauged)), np.concatenate(self._places).T
        velocity_m_s = _velocity_m_s(gauged, self._setting)
        faint = gauged.front_peak < FAINTEST_SURFACE * np.quantile(np.nan_to_num(gauged.front_peak), 0.75)
        thickness = np.where(faint, np.nan, thickness_mm(gauged.round_trip_s, velocity_m_s))
        return ProbePath(
            chainage_m,
            angle_deg,
            thickness,
            thickness_mm(gauged.error_s, velocity_m_s),
            gauged.quality * np.isfinite(thickness),
            *(np.where(gauged.contact.any(), np.nan, surface) for surface in (gauged.front_s, gauged.front_peak)),
        )


def _sampling(scans: AScans) -> tuple[int, float, float]:
    return scans.samples.shape[1], scans.rate_hz, scans.delay_s


def _places(measurement: AScans | Readings) -> Floats:
    angle_deg = measurement.chainage_m * np.nan if measurement.angle_deg is None else measurement.angle_deg
    return np.column_stack([measurement.chainage_m, angle_deg])


def _stacked(scans: AScans) -> AScans:
    """The mean of each run of scans within one cell, which lowers the noise and rides out bubbles."""
    starts = np.flatnonzero(np.diff(np.floor(scans.chainage_m / CELL_M), prepend=np.inf))
    stops = np.r_[starts[1:], len(scans.time_s)]
    means = np.stack([scans.samples[a:b].mean(axis=0, dtype=np.float32) for a, b in zip(starts, stops, strict=True)])
    middle = (starts + stops) // 2
    angle_deg = None if scans.angle_deg is None else scans.angle_deg[middle]
    return AScans(scans.time_s[middle], scans.chainage_m[middle], angle_deg, means, scans.rate_hz, scans.delay_s)


def _from_readings(batches: list[Readings]) -> ProbePath:
    chainage_m, angle_deg = np.concatenate([np.empty((0, 2)), *map(_places, batches)]).T
    given_mm = np.concatenate([[], *(readings.thickness_mm for readings in batches)])
    read, unknown = given_mm > 0, given_mm * np.nan  # gauges write 0 when they have no echo
    thickness, error = (np.where(read, values, np.nan) for values in (given_mm, GAUGE_ERROR_MM))
    return ProbePath(chainage_m, angle_deg, thickness, error, GAUGE_QUALITY * read, unknown, unknown)


def _steady_share(round_trip_s: Floats) -> float:
    """The share of cells whose reading recurs two beams' widths on, as a back wall's does and a grain's does not."""
    apart = max(1, min(6, len(round_trip_s) // 2))
    return float((abs(round_trip_s[apart:] / round_trip_s[:-apart] - 1) < 0.03).sum() / len(round_trip_s))


def _velocity_m_s(gauged: Gauged, setting: Setting) -> float:
    """The velocity of sound in the wall, or NaN, with a note, if the echoes cannot give a thickness."""
    pipe, notes = setting.rig.pipe, setting.notes
    if _steady_share(gauged.round_trip_s) < LEAST_ANSWERED:
        notes.append("Ultrasound found no back wall, as is usual in concrete, so the wall's thickness is not known.")
        return np.nan
    usual_s = float(np.nanmedian(gauged.round_trip_s))
    velocity_m_s = setting.rig.ultrasound.velocity_m_s
    if not velocity_m_s and (velocity_m_s := VELOCITIES_M_S.get(pipe.material or "")):
        notes.append(f"Thicknesses assume {velocity_m_s:.0f} m/s, as is typical of the material, within about 8%.")
    if not velocity_m_s and pipe.wall_mm:
        velocity_m_s = pipe.wall_mm / (500 * usual_s)
        notes.append("No velocity was given, so most of the wall was taken as sound: an even loss would go unseen.")
    if not velocity_m_s:
        notes.append("Ultrasound gave no thickness: give velocity_m_s, material or wall_mm in rig.toml.")
        return np.nan
    expected = pipe.wall_mm and abs(500 * usual_s * velocity_m_s / pipe.wall_mm - 1) < 0.2
    if gauged.contact.any() and setting.rig.ultrasound.probe == "auto" and not expected:
        notes.append("The echoes may be those of an uncoupled delay line. If the probe has none, say so in rig.toml.")
        return np.nan
    return velocity_m_s
