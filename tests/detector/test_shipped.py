import cv2
import numpy as np
import onnx
import pytest
from detector.drawn import bore
from onnx import numpy_helper

from overbore.pipe.camera.detector import SHIPPED, Detector
from overbore.pipe.camera.labels import read_frames
from overbore.pipe.camera.teaching import judge


@pytest.fixture(scope="module")
def detector():
    return Detector()


@pytest.fixture(scope="module")
def unseen(shared):
    return read_frames(shared / "data/cctv/data.yaml", "val")


def test_it_fits_in_the_package():
    assert SHIPPED.stat().st_size < 30e6


def test_its_integer_weights_cannot_saturate_without_vnni():
    # AVX2 adds two products of an unsigned and a signed byte in 16 bits.
    arrays = map(numpy_helper.to_array, onnx.load(SHIPPED).graph.initializer)
    largest = max(np.abs(array.astype(int)).max() for array in arrays if array.dtype == np.int8)
    assert 2 * 255 * largest < 2**15


@pytest.mark.parametrize(
    "image",
    [np.zeros((576, 720, 3), np.uint8), np.full((1080, 1920, 3), 255, np.uint8), bore()[..., 0], bore(8, 8)],
    ids=["black", "white", "grey", "tiny"],
)
def test_an_empty_picture_has_no_strong_box(detector, image):
    assert all(box.confidence < detector.strong for box in detector(image))


def test_the_model_cards_figures_on_real_frames(detector, unseen):
    mean = judge(detector, unseen)["mean"]
    assert mean.average_precision > 0.37
    assert mean.frame_auc > 0.92


def test_boxes_are_in_the_pixels_of_the_frame(detector, unseen):
    image = next(frame for frame in unseen if frame.kinds == ("intrusion",)).image()
    square, wide = detector(image)[0], detector(cv2.resize(image, (1280, 720)))[0]
    assert wide.kind == square.kind
    assert (wide.x1 / 1280, wide.y1 / 720) == pytest.approx((square.x1 / 640, square.y1 / 640), abs=0.05)
