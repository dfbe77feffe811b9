import numpy as np
import pytest

from overbore.evaluation.boxes import FrameBoxes, average_precision, score_boxes
from overbore.pipe.camera.boxes import merged, overlaps, suppressed

LEFT, RIGHT = [0, 0, 10, 10], [20, 0, 30, 10]


def frame(labels, found):
    """From (kind, box) and (kind, box, confidence)."""
    return FrameBoxes(
        np.reshape([row[1] for row in labels], (-1, 4)),
        [row[0] for row in labels],
        np.reshape([row[1] for row in found], (-1, 4)),
        [row[0] for row in found],
        np.array([row[2] for row in found]),
    )


def test_overlap_by_hand():
    assert overlaps(np.array([LEFT]), np.array([LEFT, [5, 0, 15, 10], RIGHT]))[0] == pytest.approx([1, 1 / 3, 0])


def test_average_precision_by_hand():
    # Precision is 1, 1/2, 2/3, 3/4; its envelope at the three hits is 1, 3/4, 3/4; a fourth label is missed.
    assert average_precision(np.array([True, False, True, True]), 4) == pytest.approx(2.5 / 4)


def test_a_second_box_on_one_label_and_a_box_of_another_kind_are_wrong():
    frames = [
        frame([("crack", LEFT)], [("crack", LEFT, 0.9), ("crack", LEFT, 0.8)]),
        frame([("crack", RIGHT)], [("crack", RIGHT, 0.3)]),
        frame([("deposit", LEFT)], [("crack", LEFT, 0.6)]),
    ]
    scores = score_boxes(frames, 0.5)
    crack = scores["crack"]
    assert (crack.average_precision, crack.precision, crack.recall) == pytest.approx((0.75, 1 / 3, 0.5))
    assert crack.frame_auc == 0.5
    assert scores["deposit"].average_precision == 0
    assert scores["mean"].average_precision == pytest.approx(0.375)


@pytest.mark.parametrize("thin", [merged, suppressed])
def test_one_box_is_left_for_each_object_and_kind(thin):
    boxes = np.array([LEFT, [1, 0, 11, 10], RIGHT, LEFT], float)
    kept, scores, classes = thin(boxes, np.array([0.8, 0.9, 0.7, 0.6]), np.array([0, 0, 0, 1]))
    assert (scores.tolist(), classes.tolist()) == ([0.9, 0.7, 0.6], [0, 0, 1])
    assert kept == pytest.approx(boxes[1:], abs=0.5)


@pytest.mark.parametrize("thin", [merged, suppressed])
def test_no_boxes_give_none(thin):
    assert thin(np.zeros((0, 4)), np.zeros(0), np.zeros(0, int))[0].shape == (0, 4)
