"""Networks laid out as Ultralytics exports are, which answer with fixed boxes."""

from dataclasses import astuple

import numpy as np
import onnx
import pytest
from detector.drawn import bore
from onnx import helper, numpy_helper

from overbore.errors import InputError
from overbore.pipe.camera.detector import Detector

NAMES = "{0: 'Crack', 1: 'roots', 2: 'lateral'}"
# A 640 x 320 frame in a 320 x 320 input is halved, and has 80 rows of padding above it.
BY_CENTRE = np.array(
    [
        [50, 120, 20, 40, 0.9, 0, 0],
        [51, 120, 20, 40, 0.8, 0, 0],
        [200, 160, 100, 20, 0, 0.6, 0],
        [300, 200, 20, 20, 0, 0, 0.99],
        [100, 30, 20, 20, 0.95, 0, 0],  # in the padding
    ]
).T
BY_CORNERS = np.array([[40, 100, 60, 140, 0.9, 0], [150, 150, 250, 170, 0.6, 1], [1, 90, 9, 99, 0.9, 2], [0] * 6])


def export(path, output, side=320, **metadata):
    images = helper.make_tensor_value_info("images", onnx.TensorProto.FLOAT, [1, 3, side, side])
    result = helper.make_tensor_value_info("output0", onnx.TensorProto.FLOAT, [1, *output.shape])
    node = helper.make_node("Constant", [], ["output0"], value=numpy_helper.from_array(output[None].astype("f")))
    graph = helper.make_graph([node], "export", [images], [result])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    helper.set_model_props(model, {"names": NAMES, "imgsz": "[320, 320]", "task": "detect"} | metadata)
    onnx.save(model, path)
    return path


@pytest.mark.parametrize("side", [320, "dynamic"])
@pytest.mark.parametrize("output", [BY_CENTRE, BY_CORNERS], ids=["by centre", "by corners"])
def test_either_layout_gives_boxes_in_the_frames_own_pixels(tmp_path, output, side):
    detector = Detector(export(tmp_path / "mine.onnx", output, side))
    found = detector(bore(320, 640))
    assert detector.kinds == ("crack", "intrusion")
    assert [box.kind for box in found] == ["crack", "intrusion"]
    expected = np.array([[0.9, 80, 40, 120, 120], [0.6, 300, 140, 500, 180]])
    assert np.array([astuple(box)[1:] for box in found]) == pytest.approx(expected)


def test_metadata_tells_the_layouts_apart_when_their_shapes_agree(tmp_path):
    output = np.vstack([BY_CORNERS, np.zeros((3, 6))])  # 7 rows, as 4 + 3 classes would have
    found = Detector(export(tmp_path / "mine.onnx", output, end2end="True"))(bore(320, 640))
    assert [(box.kind, box.x0) for box in found] == [("crack", 80), ("intrusion", 300)]


def test_unknown_classes_are_mapped_by_a_table_that_is_part_of_the_hash(tmp_path):
    path = export(tmp_path / "mine.onnx", BY_CENTRE, names="{0: 'Riss', 1: 'Wurzel', 2: 'lateral'}")
    with pytest.raises(InputError, match=r"'Riss', 'Wurzel'.*mine\.kinds\.csv"):
        Detector(path)
    hashes = set()
    for kind, expected in [("intrusion", ["crack", "intrusion"]), ("ignore", ["crack"])]:
        (tmp_path / "mine.kinds.csv").write_text(f"name,kind\nRiss,crack\nWurzel,{kind}\n")
        detector = Detector(path)
        assert [box.kind for box in detector(bore(320, 640))] == expected
        hashes.add(detector.sha256)
    assert len(hashes) == 2


@pytest.mark.parametrize(
    ("output", "metadata", "cause"),
    [
        (BY_CENTRE, {"task": "segment"}, "made to segment"),
        (BY_CENTRE, {"names": "print('x')"}, "lacks the class names"),
        (BY_CENTRE, {"overbore_detector": "99"}, "Upgrade"),
        (BY_CENTRE[:5], {}, r"shaped \(5, 5\)"),
        (BY_CENTRE * np.nan, {}, "not finite"),
    ],
)
def test_what_is_no_detector_is_refused(tmp_path, output, metadata, cause):
    with pytest.raises(InputError, match=cause):
        Detector(export(tmp_path / "mine.onnx", output, **metadata))(bore())


def test_a_file_that_is_not_onnx_is_refused(tmp_path):
    (tmp_path / "best.pt").write_bytes(b"PK\x03\x04")
    with pytest.raises(InputError, match=r"best\.pt: it is no usable ONNX"):
        Detector(tmp_path / "best.pt")
