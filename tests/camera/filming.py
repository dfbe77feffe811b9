"""Pictures and videos of a simulated pipe, for the camera's tests."""

from fractions import Fraction
from functools import cache

import av
import cv2
import numpy as np

from overbore.pipe.camera.heading import LOOKING_AHEAD
from overbore.pipe.camera.projection import rays
from overbore.pipe.formats.images import guessed_lens
from overbore.pipe.measurements import Frame
from overbore.pipe.pose import Bore
from overbore.simulate.pipe_scene import PipeScene, planted

CRACK, JOINT = planted("crack", 1.5, 0.3, 80, 30, 5), planted("joint", 2.1, 0.02, 0, 360, 0)
SCENE = PipeScene(length_m=2.5, objects=(CRACK,))
BORE = Bore(SCENE.radius_m, np.zeros(3))
LENS = guessed_lens(640, 400, 80)
DRIVE_M = [step / 20 for step in range(37)]


@cache
def picture(chainage_m):
    """The scene from this place on the axis."""
    ahead = rays(LENS, np.indices((LENS.height, LENS.width))[::-1].reshape(2, -1).T) @ LOOKING_AHEAD.T
    ahead = (ahead / np.linalg.norm(ahead, axis=1, keepdims=True)).reshape(LENS.height, LENS.width, 3)
    image = SCENE.photograph(np.array([chainage_m, 0, 0]), ahead, np.random.default_rng(round(chainage_m * 100)))
    ring_px = round(LENS.matrix[0, 0] * SCENE.radius_m / (JOINT.centre_m - chainage_m))
    return cv2.circle(image, (320, 200), ring_px, (25, 25, 25), 2, cv2.LINE_AA)


def frame(chainage_m, time_s=0.0, image=None):
    image = picture(chainage_m) if image is None else image
    return Frame(time_s, np.array([chainage_m, 0, 0]), LOOKING_AHEAD, LENS, lambda: image)


def lettered(image, text, corner=(20, 380), outline=True):
    """A copy with white text, either outlined or on a black banner."""
    image = image.copy()
    (width, height), _ = cv2.getTextSize(text, 0, 0.7, 2)
    x, y = corner
    if outline:
        for right, down in np.ndindex(3, 3):
            cv2.putText(image, text, (x + 2 * right - 2, y + 2 * down - 2), 0, 0.7, (0, 0, 0), 2, cv2.LINE_AA)
    else:
        cv2.rectangle(image, (x - 6, y - height - 6), (x + width + 6, y + 8), (0, 0, 0), -1)
    return cv2.putText(image, text, corner, 0, 0.7, (255, 255, 255), 2, cv2.LINE_AA)


def write_video(path, images, times_s=None, codec="mpeg4", rate=4, aspect=None, options=None):
    """Encode pictures, evenly or at the given times. The path's suffix chooses the container."""
    with av.open(path, "w") as film:
        stream = film.add_stream(codec, rate, {"qmin": "2", "qmax": "3"} | (options or {}))
        context = stream.codec_context
        context.height, context.width = images[0].shape[:2]
        if aspect:
            context.sample_aspect_ratio = aspect
        for index, image in enumerate(images):
            shot = av.VideoFrame.from_ndarray(image, format="bgr24")
            shot.pts, shot.time_base = round(times_s[index] * rate) if times_s else index, Fraction(1, rate)
            film.mux(stream.encode(shot))
        film.mux(stream.encode())
    return path
