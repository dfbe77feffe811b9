"""Each branch of the paper's method on measurements of a wall whose truth is known."""

import numpy as np
import pytest

from overbore.pipe.branch import Setting
from overbore.pipe.camera.detector import Detection
from overbore.pipe.camera.heading import LOOKING_AHEAD
from overbore.pipe.formats.images import guessed_lens
from overbore.pipe.measurements import AScans, Frame, Readings, Sweep
from overbore.pipe.paper import camera
from overbore.pipe.paper.lidar import LidarBranch
from overbore.pipe.paper.places import Regions
from overbore.pipe.paper.ultrasound import UltrasoundBranch
from overbore.pipe.pose import Bore
from overbore.pipe.rig import Rig
from overbore.pipe.wall import Wall
from overbore.results.subfolder import Subfolder
from overbore.simulate.pipe_scene import ASCAN_RATE_HZ, VELOCITY_M_S, PipeScene, planted

RADIUS_M = 0.3
RIG = Rig.model_validate({"pipe": {"wall_mm": 25}, "ultrasound": {"velocity_m_s": VELOCITY_M_S}})
TRACK_M = np.arange(0.0005, 3, 0.001)


@pytest.fixture
def setting(tmp_path):
    def make(rig=RIG):
        return Setting(tmp_path, rig, Bore(RADIUS_M, np.zeros(3)), Wall(tmp_path), Subfolder(tmp_path / "evidence"))

    return make


def at(survey, chainage_m, angle_deg):
    """The features of the region at a place; None if there is none."""
    _, index = Regions.of([chainage_m, chainage_m, angle_deg, 0]).touching(survey.regions)
    return {name: values[index[0]] for name, values in survey.features.items()} if len(index) else None


def swept(setting, scene, lost=lambda x, angle_deg: False):
    """The survey of a scene from sweeps of 5 mm noise, with water over the invert."""
    branch, rng = LidarBranch(setting), np.random.default_rng(0)
    for origin_m in np.arange(0, scene.length_m, 0.05):
        ahead, angle_deg = rng.uniform(-0.1, 0.1, 12000), (rng.uniform(-150, 150, 12000)) % 360
        x = origin_m + ahead
        radius_m = RADIUS_M + scene.relief_m(x, angle_deg) + rng.normal(0, 0.005, len(x))
        across = np.column_stack([-np.sin(np.radians(angle_deg)), np.cos(np.radians(angle_deg))]) * radius_m[:, None]
        points = np.column_stack([ahead, across + scene.centre_m(x)])[~(lost(x, angle_deg) | np.zeros(len(x), bool))]
        branch.add(Sweep(0, np.array([origin_m, 0, 0]), np.eye(3), points.astype(np.float32), np.zeros(0, int), None))
    return branch.survey()


def probed(setting, samples):
    branch = UltrasoundBranch(setting)
    for part in np.array_split(np.arange(len(TRACK_M)), 3):
        branch.add(AScans(part * 0.005, TRACK_M[part], np.full(len(part), 60.0), samples[part], ASCAN_RATE_HZ, 10e-6))
    return branch.survey()


def echoes(*objects):
    return PipeScene(objects=objects).echoes(TRACK_M, np.full(len(TRACK_M), 60.0), np.random.default_rng(0))


def test_the_lidar_measures_a_dent_a_step_and_a_hole_where_they_are(setting):
    scene = PipeScene(
        4, objects=(planted("deformation", 1, 0.5, 90, 70, 40), planted("joint_offset", 2.06, 0, 0, 360, 24))
    )
    survey = swept(setting(), scene, lambda x, angle_deg: (x > 3) & (x < 3.125) & (angle_deg > 288) & (angle_deg < 300))
    sound = at(survey, 3.55, 84)
    assert sound["radial"] == pytest.approx(0.005 * (2 / np.pi) ** 0.5 / RADIUS_M, rel=0.1)  # the mean of |noise|
    assert sound["density_m2"] == pytest.approx(12000 / 0.05 / (RADIUS_M * np.radians(300)), rel=0.1)
    assert sound["misalignment"] < 0.003 and sound["continuity"] < 0.06
    assert (sound["completeness"], sound["invalid"]) == (1, 0)
    assert at(survey, 1.05, 84)["radial"] > 4 * sound["radial"]
    assert at(survey, 2.06, 84)["misalignment"] == pytest.approx(0.5 * 0.024 / RADIUS_M, abs=0.003)
    assert at(survey, 3.06, 300)["continuity"] == pytest.approx(0.5, abs=0.05)


def test_wall_under_water_is_not_surveyed_and_not_called_seen(setting):
    survey = swept(mine := setting(), PipeScene(1, objects=()))
    assert at(survey, 0.55, 180) is None
    assert not mine.wall.seen["lidar"].patch(0.2, 0.8, 180, 40).any()
    assert mine.wall.seen["lidar"].patch(0.2, 0.8, 0, 200).all()
    assert mine.wall.tracks["diameter_mm"][1] == pytest.approx(600, abs=1)


@pytest.mark.parametrize("rig", [RIG, Rig()], ids=["nominal wall", "local baseline"])
def test_wall_loss_is_a_share_of_the_reference(setting, rig):
    survey = probed(setting(rig), echoes(planted("wall_thinning", 1.5, 0.3, 60, 40, 5)))
    thin, sound = at(survey, 1.49, 60), at(survey, 0.5, 60)
    assert (thin["thinning"], sound["thinning"]) == pytest.approx((5 / 25, 0), abs=0.01)
    assert thin["wall_loss_mm"] == pytest.approx(5 if rig is RIG else np.nan, abs=0.2, nan_ok=True)


def test_a_weak_back_wall_is_an_anomaly_and_a_weak_front_echo_is_poor_coupling(setting):
    samples = echoes().astype(float)
    samples[abs(TRACK_M - 1) < 0.1, 300:] *= 0.4
    samples[abs(TRACK_M - 2) < 0.1] *= 0.5
    survey = probed(setting(), samples)
    attenuated, loose, sound = (at(survey, chainage_m, 60) for chainage_m in (1, 2, 0.5))
    assert (attenuated["amplitude"], attenuated["coupling"]) == pytest.approx((0.6, 1), abs=0.03)
    assert (loose["amplitude"], loose["coupling"]) == pytest.approx((0.5, 0.5), abs=0.03)
    assert (sound["amplitude"], sound["coupling"], sound["instability"]) == pytest.approx((0, 1, 0), abs=0.03)


def test_a_change_of_spectrum_is_the_mean_shift_of_energy_between_bands(setting):
    samples, hum = echoes().astype(float), np.sin(2 * np.pi * np.arange(768) / 48)  # 0.42 MHz
    samples[abs(TRACK_M - 1) < 0.1] += hum * np.sqrt((samples[0] ** 2).sum() / (hum**2).sum() / 49)
    survey = probed(setting(), samples)
    # A fiftieth of the energy leaves the probe's bands and enters another, of twelve.
    assert at(survey, 1, 60)["spectrum"] == pytest.approx(2 * 0.02 / 12, rel=0.15)
    assert at(survey, 2, 60)["spectrum"] < 0.001


def test_without_a_steady_back_wall_the_probe_is_unavailable(setting):
    samples = echoes()
    grain = (TRACK_M > 1.5) & (TRACK_M < 1.51)
    samples[(TRACK_M > 1) & (TRACK_M < 2) & ~grain, 300:] = samples[0, 600]
    survey = probed(mine := setting(), samples)
    assert not ((survey.regions.end_m > 1.05) & (survey.regions.start_m < 1.95)).any()
    assert not mine.wall.seen["ultrasound"].patch(1.05, 1.95, None, None).any()
    assert mine.wall.seen["ultrasound"].patch(0.1, 0.9, 60, 0).all()


def test_a_gauges_readings_give_a_thickness_and_its_zeros_give_nothing(setting):
    branch = UltrasoundBranch(setting())
    branch.add(Readings(np.array([0.1, 0.2, 0.3]), None, np.array([25, 0, 20.0])))
    assert branch.survey().features["thinning"] == pytest.approx([0, 0.2])


def test_the_camera_places_a_patch_and_a_ring_and_describes_the_wall_in_view(setting, monkeypatch):
    lens = guessed_lens(640, 400, 90)  # a focal length of 320 pixels: wall 0.8 m ahead is 120 from the centre
    boxes = [Detection("spalling", 0.1, 430, 190, 450, 210), Detection("joint_offset", 0.9, 200, 80, 440, 320)]
    monkeypatch.setattr(camera, "Detector", lambda path: lambda image: boxes)
    image = np.full((400, 640, 3), 120, np.uint8)
    image[:, 320:] = 240
    branch = camera.CameraBranch(mine := setting())
    branch.add(Frame(0, np.array([2.0, 0, 0]), LOOKING_AHEAD, lens, lambda: image))
    survey, views = branch.survey(), branch.views()
    patch, ring = survey.regions.rows
    assert patch[:3] == pytest.approx([2 + 96 / 130, 2 + 96 / 110, 90], rel=0.005)
    assert ring == pytest.approx([2.8, 2.8, np.nan, 360], abs=0.01, nan_ok=True)
    assert branch.kinds == ["spalling", "joint_offset"]
    assert survey.features["detection"] == pytest.approx([0.1, 0.9])
    assert survey.features["reflection"] == pytest.approx([1, 0.5], abs=0.01)
    assert (at(views, 2.8, 90)["illumination"], at(views, 2.8, 270)["illumination"]) == (240, 120)
    assert at(views, 2.1, 90) is None  # beside the lens
    photo = branch.illustrate(planted("spalling", 2.8, 0.1, 90, 10, 0), 0).photo
    assert photo.box == pytest.approx((430 / 640, 190 / 400, 450 / 640, 210 / 400))
    assert mine.evidence.file(photo.file).is_file()
