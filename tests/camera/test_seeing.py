"""From pixels to the wall, and what a frame is good for."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from camera.filming import BORE, LENS, frame, lettered, picture

from overbore.pipe.camera.heading import turned_to, vanishing_point
from overbore.pipe.camera.projection import rays, to_pixels, to_wall
from overbore.pipe.camera.quality import JUDGEABLE, assess
from overbore.pipe.camera.scaling import with_barrel
from overbore.pipe.camera.text import text_mask


def test_a_pixel_right_of_the_centre_is_at_three_o_clock():
    chainage_m, angle_deg = to_wall(frame(1.0), BORE, np.array([[320 + LENS.matrix[0, 0] / 2, 200]]))
    assert (chainage_m[0], angle_deg[0]) == pytest.approx((1 + 2 * BORE.radius_m, 90))


@pytest.mark.parametrize("fisheye", [False, True])
def test_projection_agrees_with_opencv_and_with_its_inverse(fisheye):
    lens = replace(LENS, distortion=np.array([-0.2, 0.05, 0.001, 0.002]), fisheye=fisheye)
    view = replace(
        frame(1.0), lens=lens, position_m=np.array([1, 0.03, -0.05]), rotation=turned_to(np.array([0.45, 0.6]), lens)
    )
    chainage_m, angle_deg = np.array([1.7, 2.0, 2.4]), np.array([100.0, 350, 200])
    pixels = np.column_stack(to_pixels(view, BORE, chainage_m, angle_deg))
    turn = np.radians(angle_deg)
    places = np.column_stack([chainage_m, -BORE.radius_m * np.sin(turn), BORE.radius_m * np.cos(turn)])
    optical = ((places - view.position_m) @ view.rotation)[None]
    project = cv2.fisheye.projectPoints if fisheye else cv2.projectPoints
    expected = project(optical, np.zeros(3), np.zeros(3), lens.matrix, lens.distortion)[0]
    assert pixels == pytest.approx(expected.reshape(-1, 2), abs=0.01)
    assert np.array(to_wall(view, BORE, pixels)) == pytest.approx(np.array([chainage_m, angle_deg]), abs=0.01)


def test_a_measured_barrel_becomes_the_lens_s():
    seeming = np.array([1.3, 2.0, 4.0])
    pixels = np.column_stack([320 + LENS.matrix[0, 0] / seeming, [200] * 3])
    assert 1 / rays(with_barrel(LENS, 0.3, LENS), pixels)[:, 0] == pytest.approx(seeming - 0.3 / seeming, abs=0.02)


def test_the_vanishing_point_follows_a_pan_and_a_wall_has_none():
    assert vanishing_point(picture(0.0)[40:, :500]) == pytest.approx([320 / 500, 160 / 360], abs=0.03)
    assert vanishing_point(picture(0.0)[:120, :160]) is None


@pytest.mark.parametrize(
    ("spoil", "fault"),
    [
        (lambda image: image // 8, "too dark"),
        (lambda image: lettered(image * 0, "12.5 m"), "too dark"),
        (lambda image: image // 8 + 150, "fog"),
        (lambda image: cv2.multiply(image, (6,) * 3), "glare"),
    ],
)
def test_a_spoilt_frame_is_not_trusted(spoil, fault):
    assert assess(picture(0.0)).reliability > 0.9
    quality = assess(spoilt := spoil(picture(0.0)), text_mask(spoilt))
    assert quality.reliability < JUDGEABLE
    assert fault in quality.fault
