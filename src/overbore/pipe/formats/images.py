"""Image, CompressedImage and CameraInfo messages."""

import io
import math
from typing import Any

import cv2
import numpy as np
import PIL.Image

from overbore.arrays import Floats, Image
from overbore.pipe.measurements import Lens

USUAL_FIELD_OF_VIEW_DEG = 80.0
WORKING_WIDTH = 900  # frames are halved for as long as they stay this wide, which JPEG decodes far faster
REDUCED = {1: cv2.IMREAD_COLOR, 2: cv2.IMREAD_REDUCED_COLOR_2, 4: cv2.IMREAD_REDUCED_COLOR_4}
ENCODINGS = {  # channels, and the conversion to BGR
    "bgr8": (3, None), "8uc3": (3, None), "rgb8": (3, cv2.COLOR_RGB2BGR), "bgra8": (4, cv2.COLOR_BGRA2BGR),
    "rgba8": (4, cv2.COLOR_RGBA2BGR), "mono8": (1, cv2.COLOR_GRAY2BGR), "8uc1": (1, cv2.COLOR_GRAY2BGR),
    "yuv422": (2, cv2.COLOR_YUV2BGR_UYVY), "uyvy": (2, cv2.COLOR_YUV2BGR_UYVY),
    "yuv422_yuy2": (2, cv2.COLOR_YUV2BGR_YUY2), "yuyv": (2, cv2.COLOR_YUV2BGR_YUY2),
    "bayer_rggb8": (1, cv2.COLOR_BayerRGGB2BGR), "bayer_bggr8": (1, cv2.COLOR_BayerBGGR2BGR),
    "bayer_gbrg8": (1, cv2.COLOR_BayerGBRG2BGR), "bayer_grbg8": (1, cv2.COLOR_BayerGRBG2BGR),
}  # fmt: skip


def image_size(message: Any) -> tuple[int, int]:
    """Width and height, without decoding. Raises ValueError for what is not a picture that can be read."""
    if not hasattr(message, "format"):
        if message.encoding.lower() not in ENCODINGS:
            raise ValueError(f"the encoding {message.encoding!r} is not one of {', '.join(ENCODINGS)}")
        return message.width, message.height
    try:
        return PIL.Image.open(io.BytesIO(message.data)).size
    except (OSError, PIL.Image.DecompressionBombError) as error:
        raise ValueError(f"its {message.format!r} data is neither JPEG nor PNG") from error


def working_lens(size: tuple[int, int], info: Any | None, field_of_view_deg: float | None) -> Lens:
    """The lens for frames as `read_image` gives them, from a CameraInfo if the camera was calibrated."""
    factor = max(factor for factor in REDUCED if factor == 1 or size[0] / factor >= WORKING_WIDTH)
    width, height = size[0] // factor, size[1] // factor
    matrix: Floats | None = None if info is None else np.reshape(info.k if hasattr(info, "k") else info.K, (3, 3))
    if info is None or matrix is None or not matrix[0, 0] or not info.width:
        return guessed_lens(width, height, field_of_view_deg)
    distortion = np.array(info.d if hasattr(info, "d") else info.D)
    scale = np.diag([width / info.width, height / info.height, 1])
    fisheye = info.distortion_model in ("equidistant", "fisheye")
    return Lens(width, height, scale @ matrix, distortion if len(distortion) else np.zeros(4), fisheye)


def guessed_lens(width: int, height: int, field_of_view_deg: float | None) -> Lens:
    """A lens with no distortion, and the given or the usual horizontal field of view."""
    focal = width / 2 / math.tan(math.radians(field_of_view_deg or USUAL_FIELD_OF_VIEW_DEG) / 2)
    matrix = np.array([[focal, 0, width / 2], [0, focal, height / 2], [0, 0, 1]])
    return Lens(width, height, matrix, np.zeros(4), calibrated=False)


def read_image(message: Any, lens: Lens) -> Image:
    """Decode a frame at the lens's size. One that is corrupt comes out black, which counts as not seen."""
    image: Any = None
    if hasattr(message, "format"):
        if len(message.data):
            image = cv2.imdecode(message.data, REDUCED.get(_factor(message, lens), cv2.IMREAD_COLOR))
    elif len(message.data) == message.height * message.step:
        channels, conversion = ENCODINGS[message.encoding.lower()]
        image = message.data.reshape(message.height, -1)[:, : message.width * channels]
        image = image.reshape(message.height, message.width, channels)
        image = image if conversion is None else cv2.cvtColor(image, conversion)
    if image is None:
        return np.zeros((lens.height, lens.width, 3), np.uint8)
    return np.asarray(cv2.resize(image, (lens.width, lens.height), interpolation=cv2.INTER_AREA), np.uint8)


def _factor(message: Any, lens: Lens) -> int:
    try:
        return image_size(message)[0] // lens.width
    except ValueError:
        return 1
