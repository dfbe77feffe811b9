import numpy as np
import pytest

from overbore.pipe.coverage import measure_coverage
from overbore.pipe.wall import STRETCHES_IN_MEMORY, Wall
from overbore.results.evidence import Gap


def test_a_long_wall_comes_back_from_disk_unchanged(tmp_path):
    layer = Wall(tmp_path).layer(4, 0.1, np.float32, np.nan)
    cells = np.random.default_rng(0).random((4, 60 * STRETCHES_IN_MEMORY), np.float32)
    layer.write(-35, cells)
    assert list(tmp_path.rglob("*.npy"))
    np.testing.assert_array_equal(layer.read(-35, cells.shape[1] - 35), cells)
    assert np.isnan(layer.read(-100, -35)).all()


def test_a_patch_wraps_round_the_crown(tmp_path):
    layer = Wall(tmp_path).layer(8, 0.5, int)
    layer.write(0, np.arange(8)[:, None])
    assert layer.patch(0.1, 0.2, 0, 60).ravel().tolist() == [7, 0]


def test_wall_that_no_sensor_marked_is_not_inspected(tmp_path):
    wall = Wall(tmp_path)
    wall.seen["camera"] = wall.layer(10, 0.1, bool)
    seen = np.ones((10, 100), bool)
    seen[8:], seen[:, 40:60] = False, False
    wall.seen["camera"].write(0, seen)
    wall.excuses.append(Gap(reason="fog", start_m=4.2, end_m=5, sensor="camera"))
    coverage = measure_coverage(wall, ["camera", "lidar"], 0, 10)
    assert coverage.shares == {"camera": pytest.approx(0.64), "lidar": 0}
    assert [(gap.sensor, gap.start_m, gap.end_m) for gap in coverage.gaps] == [("camera", 4, 6), ("lidar", 0, 10)]
    assert coverage.gaps[0].reason == "fog"


def test_a_stretch_that_was_seen_far_less_than_the_rest_is_a_gap(tmp_path):
    wall = Wall(tmp_path)
    seen = np.ones((36, 1000), bool)
    seen[:23, 400:470] = False
    wall.seen["camera"] = wall.layer(36, 0.1, bool)
    wall.seen["camera"].write(0, seen)
    assert [(gap.start_m, gap.end_m) for gap in measure_coverage(wall, ["camera"], 0, 100).gaps] == [(40, 47)]
