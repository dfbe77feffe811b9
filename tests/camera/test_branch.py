"""The camera as a witness, with a stand-in for the detector whose boxes the tests choose."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from camera.filming import BORE, CRACK, DRIVE_M, JOINT, LENS, frame, lettered, picture

from overbore.pipe.branch import Setting
from overbore.pipe.camera import appearance
from overbore.pipe.camera.cracks import EVEN_ODDS, MOST_CLUTTER, clutter_of, place_line
from overbore.pipe.camera.detector import Detection
from overbore.pipe.camera.heading import turned_to, vanishing_point
from overbore.pipe.camera.lines import trace_lines
from overbore.pipe.camera.projection import to_pixels
from overbore.pipe.camera.sightings import Viewpoint
from overbore.pipe.camera.stills import read_picture
from overbore.pipe.camera.text import painted_out, text_mask
from overbore.pipe.formats.images import guessed_lens
from overbore.pipe.measurements import Frame
from overbore.pipe.rig import Rig
from overbore.pipe.wall import Wall
from overbore.results.subfolder import Subfolder
from overbore.simulate.pipe_scene import planted

STOPS_M = DRIVE_M[::2]
PATCH = planted("spalling", 1.3, 0.2, 290, 30, 20)


def obstacle_box(chainage_m, kind="obstacle"):
    along_m, around_deg = np.meshgrid([PATCH.start_m, PATCH.end_m], [275, 290, 305])
    column, row = to_pixels(frame(chainage_m), BORE, along_m, around_deg)
    box = (column.min(), row.min(), column.max(), row.max())
    return [Detection(kind, 0.8, *box)] if np.isfinite(box).all() else []


@pytest.fixture
def drive(tmp_path, monkeypatch):
    """Shows a branch the scene from these places, and returns it with its candidates and its setting."""

    def run(places_m=STOPS_M, boxes=lambda chainage_m: [], draw=lambda image: image, kinds=appearance.OBSERVABILITY):
        class Detector:
            strong = 0.5

            def __init__(self, path):
                self.kinds = tuple(kinds)

            def __call__(self, *arguments):
                return boxes(chainage_m)

        monkeypatch.setattr(appearance, "Detector", Detector)
        setting = Setting(Path("run"), Rig(), BORE, Wall(tmp_path), Subfolder(tmp_path / "evidence"))
        branch = appearance.Branch(setting)
        for time_s, chainage_m in enumerate(places_m):
            branch.add(frame(chainage_m, time_s, draw(picture(chainage_m))))
        return (
            branch,
            [found for found in branch.nominate() if found.testimony[0].score > 0.3 or found.kind == "joint"],
            setting,
        )

    return run


def test_a_crack_is_one_row_through_a_stop_and_the_pull_back_and_a_joint_is_none(drive):
    _, (crack, joint), setting = drive([*STOPS_M[:9], *[0.8] * 4, *STOPS_M[9:], *STOPS_M[::-2]])
    assert (crack.kind, crack.status, joint.kind, joint.status) == ("crack", "confirmed", "joint", "feature")
    assert (crack.start_m, crack.end_m) == pytest.approx((CRACK.start_m, CRACK.end_m), abs=0.04)
    assert crack.angle_deg == pytest.approx(CRACK.angle_deg, abs=4)
    assert crack.size_mm == pytest.approx(CRACK.size_mm, abs=2)
    assert joint.centre_m == pytest.approx(JOINT.centre_m, abs=0.03)
    assert cv2.imread(str(setting.evidence.file(crack.photo.file))).shape == (LENS.height, LENS.width, 3)
    assert crack.photo.box[0] > 0.55  # on the right
    assert len(list(setting.evidence.path.glob("photos/*"))) == 2


def test_a_hairline_is_confirmed_and_gets_no_width(drive):
    _, (crack, _), _ = drive(draw=lambda image: cv2.addWeighted(image, 0.2, cv2.medianBlur(image, 15), 0.8, 0))
    assert (crack.kind, crack.status, crack.size_mm) == ("crack", "confirmed", None)


def test_standing_still_confirms_nothing(drive):
    _, found, _ = drive([0.9] * 6, lambda chainage_m: obstacle_box(0.7))
    assert {(each.kind, each.status) for each in found} == {("crack", "review"), ("obstacle", "review")}


def test_a_box_that_holds_its_place_on_the_wall_is_confirmed(drive):
    _, found, _ = drive(STOPS_M[:10], obstacle_box)
    (obstacle,) = (each for each in found if each.kind == "obstacle")
    assert obstacle.status == "confirmed"
    assert obstacle.centre_m == pytest.approx(PATCH.centre_m, abs=0.05)
    assert obstacle.angle_deg == pytest.approx(PATCH.angle_deg, abs=5)


def test_a_spall_that_throws_no_shadow_may_be_a_stain(drive):
    _, found, _ = drive(STOPS_M[:10], lambda chainage_m: obstacle_box(chainage_m, "spalling"))
    (stain,) = (each for each in found if each.kind == "spalling")
    assert stain.status == "review"
    assert "stain" in stain.testimony[0].reason


def test_on_a_dirty_wall_weaker_boxes_are_listed_and_no_line_confirms_itself(drive):
    def dirty(image):
        rng = np.random.default_rng(int(image.sum()))
        strokes = rng.integers(0, [640, 400], (40, 1, 2)) + rng.integers(-14, 15, (40, 5, 2)).cumsum(axis=1)
        return cv2.polylines(image.copy(), list(strokes), False, (40,) * 3, 1, cv2.LINE_AA)

    def weak(chainage_m):
        return [replace(box, confidence=0.2) for box in obstacle_box(chainage_m)]

    assert "obstacle" not in [each.kind for each in drive(STOPS_M[:10], weak)[1]]
    found = drive(STOPS_M[:10], weak, dirty)[1]
    assert "obstacle" in [each.kind for each in found]
    assert "confirmed" not in [each.status for each in found]


def test_glare_that_travels_with_the_camera_is_one_row_and_never_confirmed(drive):
    _, found, _ = drive(STOPS_M[:12], lambda chainage_m: [Detection("deposit", 0.99, 60, 150, 110, 220)])
    (glare,) = (each for each in found if each.kind == "deposit")
    assert glare.status == "review"
    assert "glare" in glare.testimony[0].reason


def test_a_box_in_one_view_of_many_is_outvoted(drive):
    def score(boxes):
        return max(each.testimony[0].score for each in drive([0, 0.25, 0.5, 0.75], boxes)[1] if each.kind == "obstacle")

    assert score(lambda chainage_m: obstacle_box(chainage_m) * (chainage_m == 0.5)) < 0.6 < 0.8 < score(obstacle_box)


def test_a_hair_on_the_lens_and_overlay_text_are_not_confirmed(drive):
    hair = np.column_stack([40 + 12 * np.arange(12), 120 + np.random.default_rng(1).integers(-9, 9, 12)])

    def draw(image):
        return cv2.polylines(lettered(image, "CL Crack Longitudinal", (30, 40)), [hair], False, (30,) * 3, 2)

    _, found, _ = drive([0.0, 0.1, 0.2, 0.3], draw=draw)
    assert [(each.kind, each.status) for each in found] == [("crack", "review")]
    assert found[0].photo.box[1] > 0.2  # the hair, and not the text above it


@pytest.mark.parametrize(("row", "listed"), [(60, 1), (330, 0)])
def test_light_through_the_crown_is_for_review_and_a_glint_below_is_nothing(drive, row, listed):
    def draw(image):
        return cv2.line(cv2.multiply(image, (0.6,) * 3), (150, row), (230, row - 10), (255,) * 3, 5)

    _, found, _ = drive([0.0, 0.12], draw=draw)
    assert [(each.kind, each.status) for each in found] == [("crack", "review")] * listed


def test_silence_counts_only_against_what_the_camera_could_have_seen(drive):
    branch, _, setting = drive(STOPS_M[:10], kinds=["spalling", "crack"])
    assert "joint offset" in setting.notes[0]
    deep, shallow = (branch.testify(PATCH.model_copy(update={"size_mm": size_mm})) for size_mm in (25, 3))
    assert deep.score < 0.5 and deep.reliability > 0.9
    assert shallow.observability < deep.observability / 3
    for unseen in (
        planted("spalling", 1.3, 0.2, 180, 30, 20),  # under water
        planted("spalling", 4.0, 0.2, 290, 30, 20),  # never reached
        planted("wall_thinning", 1.3, 0.2, 290, 30, 10),
        planted("joint_offset", 1.3, 0.02, 0, 360, 30),  # unknown to this detector
    ):
        assert branch.testify(unseen).score is None


def test_black_frames_inspect_nothing(drive):
    branch, found, setting = drive(STOPS_M[:5], obstacle_box, np.zeros_like)
    assert not found
    assert branch.testify(PATCH).score is None
    assert [gap.reason for gap in setting.wall.excuses] == ["too dark"]


def test_real_sewers_without_a_crack_seldom_show_a_line_that_could_confirm_itself(shared):
    files = sorted((shared / "data/cctv/labels/val").glob("*.txt"))
    files = [file for file in files if all(row.split()[0] != "0" for row in file.read_text().splitlines())][::2]
    lens, alarms = guessed_lens(640, 480, None), []
    for file in files:
        image = cv2.resize(read_picture(shared / "data/cctv/images/val" / f"{file.stem}.jpg"), (640, 480))
        text = text_mask(image)
        if (point := vanishing_point(painted_out(image, text))) is not None:
            lines, view = trace_lines(image, ~text), Frame(0, np.zeros(3), turned_to(point, lens), lens, None)
            marks = [mark for line in lines if (mark := place_line(line, Viewpoint(0, 0, 0, 1), view, BORE))]
            alarms.append(clutter_of(lines) <= MOST_CLUTTER and any(mark.evidence > EVEN_ODDS for mark in marks))
    assert len(alarms) > 20
    assert np.mean(alarms) < 0.04
