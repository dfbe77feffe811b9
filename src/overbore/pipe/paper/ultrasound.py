"""The ultrasonic branch (section 2.5): three acoustic features and three of quality along the probe's track."""

import math
import warnings

import numpy as np
from scipy import fft

from overbore.arrays import Floats, Ints
from overbore.pipe.branch import Setting
from overbore.pipe.measurements import AScans, Readings
from overbore.pipe.paper.places import FEATURES, Regions, Survey
from overbore.pipe.paper.scores import EPSILON
from overbore.pipe.ultrasound.echoes import envelopes
from overbore.pipe.ultrasound.thickness import VELOCITIES_M_S, Gauged, joined, measure, thickness_mm, unmasked
from overbore.results.evidence import Gap

FOOTPRINT_ALONG_M, FOOTPRINT_ROUND_M = 0.015, 0.010  # half-widths, eq. 2b
WINDOW_M = 2 * FOOTPRINT_ALONG_M
RECORDS_PER_WINDOW = 3
FEWEST_SAMPLES = 32  # a shorter record holds no echo
CONSECUTIVE = 5  # K, eq. 27e
SIGNAL_S, NOISE_S = (-0.5e-6, 0.5e-6), (-1.5e-6, -0.5e-6)  # about the front echo, eq. 27e
BAND_EDGES_HZ = 0.25e6 * 2 ** np.arange(0, 6.1, 0.5)  # eq. 25: half octaves of equal weight, to suit any probe
BASELINE_M, EXCLUDED_M = 2.0, 0.25  # a reference is the median this near to a window, but not this near
# A record is one row of these, followed by the energy of each band.
CHAINAGE, ANGLE, THICKNESS, BACK, FRONT, SNR, INSTABILITY, BANDS = range(8)


class UltrasoundBranch:
    """Keeps a few records for each window of the probe's track, and compares the windows once all have come."""

    step_m = 0.0

    def __init__(self, setting: Setting) -> None:
        self._setting, rig = setting, setting.rig
        self._velocity_m_s = rig.ultrasound.velocity_m_s or VELOCITIES_M_S.get(rig.pipe.material or "")
        self._in_mm = bool(self._velocity_m_s or rig.ultrasound.readings)  # otherwise only ratios are known
        self._records = [np.zeros((0, BANDS + len(BAND_EDGES_HZ) - 1))]
        self._gauged: list[Gauged] = []

    def add(self, measurement: AScans | Readings) -> None:
        """Take A-scans or a gauge's readings."""
        records = np.full((len(measurement.chainage_m), self._records[0].shape[1]), np.nan)
        records[:, CHAINAGE] = measurement.chainage_m
        if measurement.angle_deg is not None:
            records[:, ANGLE] = measurement.angle_deg
        if isinstance(measurement, Readings):
            records[:, THICKNESS] = np.where(measurement.thickness_mm > 0, measurement.thickness_mm, np.nan)
            self._records.append(records)
        elif measurement.samples.shape[1] >= FEWEST_SAMPLES and measurement.rate_hz > 0:
            step = np.floor(measurement.chainage_m * RECORDS_PER_WINDOW / WINDOW_M)
            picked = np.flatnonzero(np.diff(step, prepend=np.inf))
            burst = np.minimum(picked[:, None] + np.arange(CONSECUTIVE), len(step) - 1)
            envelope = envelopes(measurement.samples[burst.ravel()], measurement.rate_hz)
            gauged = measure(envelope, measurement.delay_s, self._setting.rig.ultrasound.probe)
            own = Gauged(*(values[::CONSECUTIVE].copy() for values in vars(gauged).values()))
            records = records[picked]
            records[:, FRONT] = own.front_peak
            records[:, SNR] = snr_db(measurement.samples[picked], measurement.rate_hz, own.front_s)
            records[:, INSTABILITY] = instability(gauged.front_peak.reshape(burst.shape))
            records[:, BANDS:] = band_energies(measurement.samples[picked], measurement.rate_hz)
            self._records.append(records)
            self._gauged.append(own)

    def survey(self) -> Survey:
        """Every window with a back wall: without one the features cannot be computed. Also paints the wall."""
        records = np.vstack(self._records)
        if self._gauged:
            gauged = unmasked(joined(self._gauged))
            records[:, THICKNESS] = thickness_mm(gauged.round_trip_s, self._velocity_m_s or 1.0)  # eq. 21
            records[:, BACK] = gauged.back_peak
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", RuntimeWarning)  # a median of nothing is NaN, which means unavailable
            windows = _windows(records)
            reference = _baselines(windows)
        nominal_mm = self._setting.rig.pipe.wall_mm
        if self._in_mm and nominal_mm:
            reference[:, THICKNESS] = nominal_mm
        change = (reference - windows) / (reference + EPSILON)
        features = (
            np.clip(change[:, THICKNESS], 0, 1),  # eq. 22
            np.abs(change[:, BACK]),  # eq. 23
            np.abs(windows - reference)[:, BANDS:].mean(axis=1),  # eq. 25
            windows[:, SNR],
            np.clip(1 - change[:, FRONT], 0, 1),  # eq. 27c
            windows[:, INSTABILITY],
            np.clip(reference - windows, 0, None)[:, THICKNESS] * (1 if self._in_mm else np.nan),
        )
        judged = np.isfinite(features[0])
        centre_m, angle_deg = windows[judged, CHAINAGE], windows[judged, ANGLE]
        span_deg = np.where(
            np.isnan(angle_deg), np.nan, np.degrees(2 * FOOTPRINT_ROUND_M / self._setting.bore.radius_m)
        )
        regions = Regions.of(np.column_stack([centre_m - WINDOW_M / 2, centre_m + WINDOW_M / 2, angle_deg, span_deg]))
        self._paint(regions, windows[judged], records[:, CHAINAGE])
        return Survey(regions, {name: f[judged] for name, f in zip(FEATURES["ultrasound"], features, strict=True)})

    def _paint(self, regions: Regions, windows: Floats, probed_m: Floats) -> None:
        wall = self._setting.wall
        rows = round(math.pi * self._setting.bore.radius_m / FOOTPRINT_ROUND_M)
        seen = wall.seen["ultrasound"] = wall.layer(rows, WINDOW_M / RECORDS_PER_WINDOW, bool)
        for start_m, end_m, angle_deg, _ in regions.rows:
            for view, _ in seen.views(int(seen.column(start_m)), int(seen.column(end_m))):
                view[seen.row(np.nan_to_num(angle_deg))] = True
        if len(probed_m):
            reason = "no back-wall echo"
            wall.excuses.append(Gap(reason=reason, start_m=probed_m.min(), end_m=probed_m.max(), sensor="ultrasound"))
        if not len(windows):
            return
        step = np.rint(windows[:, CHAINAGE] / WINDOW_M - 0.5).astype(int)
        even = np.full((np.ptp(step) + 1, windows.shape[1]), np.nan)
        even[step - step[0]] = windows
        position_m = (np.arange(step[0], step[-1] + 1) + 0.5) * WINDOW_M
        wall.tracks["probe_angle_deg"] = position_m, even[:, ANGLE]
        if self._in_mm:
            wall.tracks["thickness_mm"] = position_m, even[:, THICKNESS]
        if np.isnan(windows[:, ANGLE]).all():
            self._setting.notes.append("The probe's angle is not known, so its track is drawn along the crown.")


def snr_db(samples: Ints | Floats, rate_hz: float, front_s: Floats) -> Floats:
    """Eq. 27b for scans whose front echoes come at these times; NaN where a window lies outside the record."""
    signal = samples - samples.mean(axis=1, keepdims=True)
    since_front_s = np.arange(signal.shape[1]) / rate_hz - front_s[:, None]

    def rms(window_s: tuple[float, float]) -> Floats:
        inside = (since_front_s >= window_s[0]) & (since_front_s < window_s[1])
        return np.sqrt((signal**2 * inside).sum(axis=1) / np.where(inside.any(axis=1), inside.sum(axis=1), np.nan))

    return 20 * np.log10((rms(SIGNAL_S) + EPSILON) / (rms(NOISE_S) + EPSILON))


def instability(fronts: Floats) -> Floats:
    """Eq. 27d for the front echoes of consecutive scans, (records, K). One that is lost after the first counts as 0."""
    heights = np.nan_to_num(fronts)
    return np.where(heights[:, 0] > 0, heights.std(axis=1) / (heights.mean(axis=1) + EPSILON), np.nan)


def band_energies(samples: Ints | Floats, rate_hz: float) -> Floats:
    """Eq. 20 and 24: each band's share of each scan's energy."""
    power = np.abs(fft.rfft(samples - samples.mean(axis=1, keepdims=True))) ** 2
    band = np.digitize(fft.rfftfreq(samples.shape[1], 1 / rate_hz), BAND_EDGES_HZ)
    return power @ (band[:, None] == np.arange(1, len(BAND_EDGES_HZ))) / (power.sum(axis=1, keepdims=True) + EPSILON)


def _windows(records: Floats) -> Floats:
    """The median record of each window, in order of chainage.

    Table 3 asks for stable, repeatable echoes. Most of a window's records must have a back wall, or a grain in
    concrete would pass for a wall that is nearly gone.
    """
    records = records[np.argsort(records[:, CHAINAGE])]
    steps, firsts = np.unique(np.floor(records[:, CHAINAGE] / WINDOW_M), return_index=True)
    windows = []
    for step, members in zip(steps, np.split(records, firsts[1:]), strict=False):
        read = members[np.isfinite(members[:, THICKNESS])]
        if 2 * len(read) > len(members):
            angle_deg = read[len(read) // 2, ANGLE]  # angles on both sides of the crown have no median
            windows.append([(step + 0.5) * WINDOW_M, angle_deg, *np.nanmedian(read[:, THICKNESS:], axis=0)])
    return np.reshape(windows, (-1, records.shape[1]))


def _baselines(windows: Floats) -> Floats:
    """The paper's "robust local baseline outside the current candidate interval"."""
    chainage_m, reference = windows[:, CHAINAGE], np.full_like(windows, np.nan)
    bounds = np.searchsorted(chainage_m, chainage_m[:, None] + [-BASELINE_M, -EXCLUDED_M, EXCLUDED_M, BASELINE_M])
    for row, (first, before, after, stop) in zip(reference, bounds, strict=True):
        if len(beside := np.vstack([windows[first:before], windows[after:stop]])):
            row[:] = np.nanmedian(beside, axis=0)
    return reference
