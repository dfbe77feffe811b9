"""Thickness from echoes: right to within 0.3 mm, or not given."""

import csv

import numpy as np
import pytest
from scipy.signal import hilbert
from ultrasound.probes import HDPE, RATE_HZ, STEEL, contact, delay_line, grain, scan

from overbore.errors import UsageError
from overbore.pipe import gauge


@pytest.fixture
def gauged(tmp_path):
    def run(*scans, velocity=STEEL, **options):
        np.save(tmp_path / "scans.npy", np.stack(scans))
        return gauge(tmp_path / "scans.npy", velocity, **{"rate": RATE_HZ} | options)

    return run


@pytest.mark.parametrize("gain", [1, 4, 12])  # from 2 up the front echo clips, and at 12 the first back wall too
@pytest.mark.parametrize("wall_mm", [6, 10, 19, 33])
def test_through_a_delay_line(gauged, wall_mm, gain):
    found = gauged(delay_line(wall_mm, gain=gain))
    assert found.thickness_mm[0] == pytest.approx(wall_mm, abs=0.15)
    assert found.quality[0] > 0.7 and 0 < found.error_mm[0] < 0.3


@pytest.mark.parametrize("gain", [1, 6])
def test_one_back_wall_in_plastic(gauged, gain):
    found = gauged(delay_line(27, velocity=HDPE, fading=0, mhz=2.25, delay_us=10, gain=gain), velocity=HDPE)
    assert found.thickness_mm[0] == pytest.approx(27, abs=0.3) and found.back_walls[0] == 1


def test_a_second_layer_behind_the_wall_does_not_hide_it(gauged):
    layers = [(17, 0.9), (17 + 22, 0.6), *((39 + after, 0.4) for after in (15, 22, 30, 37, 45, 52))]
    found = gauged(scan([(0.2, 3), *layers], mhz=2.25, us=100), velocity=2730)
    assert found.thickness_mm[0] == pytest.approx(22 * 2730 / 2000, abs=0.3)


def test_at_low_gain_three_periods_are_not_taken_for_one(gauged):
    walls = [(17 + trip * 2000 * 10 / STEEL, height) for trip, height in enumerate([0.7, 0.05, 0.04, 0.045, 0.02])]
    assert gauged(scan([(0.2, 3), *walls])).thickness_mm[0] == pytest.approx(10, abs=0.15)


@pytest.mark.parametrize("rectify", [np.abs, lambda x: np.maximum(x, 0), lambda x: np.abs(hilbert(x))])
def test_rectified_echoes(gauged, rectify):
    assert gauged(rectify(delay_line(12, gain=2))).thickness_mm[0] == pytest.approx(12, abs=0.15)


@pytest.mark.parametrize("change", [lambda x: -1e-3 * x, lambda x: (127 * x + 128).astype("u1"), lambda x: x[600:]])
def test_scale_offset_and_a_late_start_change_nothing(gauged, change):
    assert gauged(change(delay_line(12))).thickness_mm[0] == pytest.approx(12, abs=0.1)


def test_a_record_that_starts_before_the_pulse_needs_its_delay(gauged):
    early = np.r_[scan([], us=10), delay_line(12)]
    found = gauged(early)
    assert np.isnan(found.thickness_mm[0]) and "--delay" in found.notes[-1]
    assert gauged(early, delay=-10e-6).thickness_mm[0] == pytest.approx(12, abs=0.1)


def test_a_contact_probe_is_presumed_with_less_confidence_unless_it_is_named(gauged):
    presumed, named = gauged(contact(14)), gauged(contact(14), probe="contact")
    assert (presumed.thickness_mm[0], named.thickness_mm[0]) == pytest.approx((14, 14), abs=0.1)
    assert presumed.quality[0] <= 0.5 < named.quality[0]
    assert "--probe" in presumed.notes[0] and not named.notes


def test_a_delay_line_in_air_is_no_wall(gauged):
    assert np.isnan(gauged(delay_line(10, back=0)).thickness_mm[0])
    short = delay_line(10, back=0, delay_us=8)  # as from 24 mm of steel
    assert np.isnan(gauged(short, probe="delay-line").thickness_mm[0])
    assert np.isnan(gauged(short, delay_line(7, delay_us=8)).thickness_mm).tolist() == [True, False]
    assert gauged(contact(60), probe="contact").thickness_mm[0] == pytest.approx(60, abs=0.2)


def test_no_back_wall_gives_no_thickness(gauged):
    found = gauged(delay_line(10, back=0), scan([]), 0 * scan([]), np.nan * scan([]), probe="delay-line")
    assert np.isnan(found.thickness_mm).all() and not found.quality.any()
    assert found.notes == ("4 of 4 scans show no clear back wall.",)


def test_coarse_grain_seldom_passes_for_a_back_wall(gauged):
    concrete = (scan([(0.2, 3), (17, 0.7), (34, 0.1), *grain(seed, 18, 80, 0.02)], seed=seed) for seed in range(40))
    assert np.isfinite(gauged(*concrete, velocity=4200).thickness_mm).mean() < 0.25  # `inspect` compares neighbours too


def test_a_record_cut_after_the_pulse_does_not_take_the_repeats_for_back_walls(gauged):
    late = delay_line(19, back=0.06, fading=0.3) + scan([(34 + 2000 * 19 / STEEL, 0.02)], noise=0)
    assert not abs(gauged(late[300:]).thickness_mm[0] - 19) > 0.3
    assert gauged(late[300:], delay=6e-6).thickness_mm[0] == pytest.approx(19, abs=0.1)


def test_any_wall_delay_and_gain_is_right_or_not_given(gauged):
    rng = np.random.default_rng(5)
    walls_mm = rng.uniform(3.5, 45, 120)
    scans = [delay_line(mm, delay_us=rng.uniform(9, 35), gain=10 ** rng.uniform(0, 1.2)) for mm in walls_mm]
    error_mm = abs(gauged(*scans, probe="delay-line").thickness_mm - walls_mm)
    assert not (error_mm > 0.3).any() and np.isfinite(error_mm).mean() > 0.95


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"velocity": 5.92}, "--velocity"),
        ({"rate": 50}, "--rate"),
        ({"rate": None}, "--rate"),
        ({"delay": 81}, "--delay"),
    ],
)
def test_options_in_the_wrong_unit_are_refused(gauged, options, named):
    with pytest.raises(UsageError, match=named):
        gauged(delay_line(10), **options)


def test_the_command_prints_a_row_for_each_scan(cli, tmp_path):
    np.save(tmp_path / "scans.npy", [delay_line(10), scan([])])
    done = cli("pipe", "gauge", tmp_path / "scans.npy", "--velocity", STEEL, "--rate", RATE_HZ)
    first, second = csv.DictReader(done.stdout.splitlines())
    assert first["scan"] == "0" and float(first["thickness_mm"]) == pytest.approx(10, abs=0.1)
    assert (second["scan"], second["thickness_mm"], second["quality"]) == ("1", "", "0")


def test_real_acrylic(shared):
    found = gauge(shared / "data/ultrasound/acrylic_31mm.mat", 2730)
    assert len(found.scan) == 4440 and np.nanmedian(found.thickness_mm) == pytest.approx(31, abs=0.3)


def test_real_steel_steps(shared):
    found = gauge(shared / "data/ultrasound/steel_steps.h5", 5920)
    labelled = dict.fromkeys([*range(7), 21], 10) | {24: 15} | dict.fromkeys([25, 26, 27], 25)
    measured = dict(zip(found.scan, found.thickness_mm, strict=True))
    assert [measured[f"acq_{n:04}"] for n in labelled] == pytest.approx(list(labelled.values()), abs=0.3)
