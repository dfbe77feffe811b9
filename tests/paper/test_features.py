"""Eq. 7-27, one feature at a time, against numbers worked by hand."""

import math

import numpy as np
import pytest
from paper.tables import UNIT, places_of

from overbore.pipe.paper import camera, lidar, ultrasound
from overbore.pipe.paper.scores import weigh
from overbore.pipe.paper.sections import fit_section, misalignment

RADIUS_M = 0.3
RATE_HZ = 20e6


def described(image, box):
    return camera.describe(camera.integral_images(image), np.array([box], float))[0]


def cylinder(start_m, end_m, centre_m=(0, 0), slope=(0, 0), arc_deg=360):
    x, turn = (v.ravel() for v in np.meshgrid(np.linspace(start_m, end_m, 20), np.radians(np.arange(0, arc_deg, 2))))
    across = RADIUS_M * np.column_stack([np.sin(turn), np.cos(turn)])
    return np.column_stack([x, across + centre_m + np.outer(x, slope)])


def test_illumination_and_contrast_are_those_of_the_box():
    image = np.full((40, 60, 3), 200, np.uint8)
    image[10:20, 10:20], image[10:20, 20:30] = 60, 100
    assert described(image, (10, 10, 30, 20)) == pytest.approx([80, 20, 0, 0])


def test_a_reflection_is_bright_and_without_colour():
    image = np.full((10, 40, 3), 100, np.uint8)
    image[:, :10], image[:, 10:20], image[:, 20:30] = 230, 229, (60, 240, 240)
    assert described(image, (0, 0, 40, 10))[2] == 0.25


def test_an_occlusion_is_dark_flat_and_at_least_fifty_pixels():
    image = np.full((40, 40, 3), 120, np.uint8)
    image[2:14, 2:14] = image[25:33, 25:33] = 10
    # The rims have a gradient, which leaves 10 x 10 pixels of the first square and too few, 6 x 6, of the second.
    assert described(image, (0, 0, 40, 40))[3] == 100 / 1600


def test_a_circle_is_fitted_from_the_dry_part_of_a_ring():
    section = fit_section(cylinder(0, 0.1, (0.02, -0.015), arc_deg=250))
    assert (*section.centre_m, section.radius_m) == pytest.approx((0.02, -0.015, RADIUS_M), abs=1e-6)


def test_a_short_arc_fixes_no_circle():
    assert fit_section(cylinder(0, 0.1, arc_deg=16)) is None


def test_misalignment_weighs_a_step_and_a_bend_as_eq_17_does():
    before = cylinder(-0.25, 0)
    assert misalignment(before, cylinder(0, 0.25), 0) == pytest.approx(0, abs=1e-6)
    assert misalignment(before, cylinder(0, 0.25, (0.018, 0.024)), 0) == pytest.approx(0.5 * 0.03 / 0.3, abs=1e-4)
    bent = cylinder(0, 0.25, slope=(math.tan(math.radians(9)), 0))
    assert misalignment(before, bent, 0) == pytest.approx(0.5 * 9 / 180, abs=1e-4)
    assert math.isnan(misalignment(before, before[:10], 0))


@pytest.mark.parametrize(("thickness", "curvature"), [(0, 0), (0.5, 0.25 / 2.25), (1, 1 / 3)])
def test_curvature_runs_from_a_plane_to_a_ball(thickness, curvature):
    corners = np.array(list(np.ndindex(2, 2, 2))) * 0.02 * [1, 1, thickness]
    assert lidar.curvatures(corners, np.full(8, 7), 5)[7] == pytest.approx(curvature, abs=1e-4)


def test_a_hole_lowers_continuity_and_lost_returns_lower_reliability():
    counts = np.full((20, 25), 4)  # four patches round and five along, of 5 x 5 cells
    counts[2, 12] = 0  # a void: its neighbours have returns
    counts[5:10, 10:15] = 0  # a whole patch is lost, of which only the corners have five valid neighbours
    counts[15:17] = 0  # outside the field of view all along the pipe
    continuity, density, completeness, invalid = lidar.coverage(counts, area_m2=0.01)
    assert continuity == pytest.approx([0.04, 1, 0, 0], abs=1e-9)
    assert density == pytest.approx([9600, 0, 10000, 6000])
    assert completeness == pytest.approx([24 / 25, 0, 1, 1])
    assert invalid == pytest.approx([0, 21 / 25, 0, 0])


def test_the_signal_and_noise_windows_lie_about_the_front_echo():
    scan = (-1.0) ** np.arange(200) * 1000
    scan[71:91] /= 100  # the microsecond before the signal's
    front_s = np.array([100.5, 5]) / RATE_HZ
    assert ultrasound.snr_db(np.stack([scan, scan]), RATE_HZ, front_s) == pytest.approx([40, np.nan], nan_ok=True)


def test_instability_is_the_spread_of_five_front_echoes_over_their_mean():
    fronts = np.array([[9, 11, 9, 11, 10], [5, 5, 5, 5, np.nan], [np.nan, 5, 5, 5, 5]])
    assert ultrasound.instability(fronts) == pytest.approx([0.8**0.5 / 10, 0.5, np.nan], nan_ok=True)


def test_band_energies_are_shares_of_the_whole_spectrum():
    time_s = np.arange(400) / RATE_HZ
    scan = 500 + np.sin(2 * np.pi * 1.2e6 * time_s) + 2 * np.sin(2 * np.pi * 2.4e6 * time_s)
    (shares,) = ultrasound.band_energies(scan[None], RATE_HZ)
    assert shares[np.digitize([1.2e6, 2.4e6], ultrasound.BAND_EDGES_HZ) - 1] == pytest.approx([0.2, 0.8])


def test_scores_and_reliabilities_have_the_weights_of_table_1():
    features = {"detection": 0.7, "illumination": 0.1, "contrast": 0.2, "reflection": 0.3, "occlusion": 0.4}
    features |= {"radial": 0.1, "curvature": 0.2, "continuity": 0.3, "misalignment": 0.4}
    features |= {"density_m2": 0.5, "completeness": 0.8, "invalid": 0.2}
    features |= {"thinning": 0.6, "amplitude": 0.3, "spectrum": 0.1, "snr_db": 0.9, "coupling": 0.6, "instability": 0.2}
    evidence = weigh(places_of(("lidar", 1, 0, features)), UNIT.ranges)
    assert evidence.scores[0] == pytest.approx([0.7, 0.025 + 0.04 + 0.075 + 0.12, 0.3 + 0.09 + 0.02])
    assert evidence.reliabilities[0] == pytest.approx(
        [0.03 + 0.05 + 0.175 + 0.12, 0.15 + 0.36 + 0.2, 0.36 + 0.21 + 0.2]
    )


def test_eq_47_clips_to_the_training_range_and_a_bare_thickness_is_its_own_score():
    places = places_of(*(("ultrasound", 1, 0, {"thinning": share}) for share in (0.05, 0.2, 0.9)))
    evidence = weigh(places, UNIT.ranges | {"thinning": (0.1, 0.5)})
    assert evidence.scores[:, 2] == pytest.approx([0, 0.25, 1])
    assert evidence.reliabilities[:, 2] == pytest.approx([0.8] * 3)
    assert np.isnan([evidence.scores[:, :2], evidence.reliabilities[:, :2]]).all()
