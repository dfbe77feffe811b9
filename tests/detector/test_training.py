from contextlib import contextmanager

import numpy as np
import pytest
import torch
from detector.drawn import label_set

from overbore.errors import InputError, UsageError
from overbore.pipe import train
from overbore.pipe.camera.detector import SHIPPED, Detector
from overbore.pipe.camera.labels import read_frames
from overbore.pipe.camera.teaching import judge
from overbore.progress import listening
from overbore.training import committee_training, descent, head
from overbore.training.views import plain, rolled, varied
from overbore.training.yolo import Cbam, Yolo

SMALL = {"size": 64, "method": "paper"}


def stopping(after):
    """A listener that counts the percents of training, and presses Ctrl-C after so many."""

    @contextmanager
    def listener(description, total):
        percents = iter(range(1, 101))

        def advance():
            if description == "Training" and next(percents) == after:
                raise KeyboardInterrupt

        yield advance

    return listening(listener)


def test_fine_tuning_learns_the_users_defect_and_keeps_the_other_kinds(tmp_path, monkeypatch):
    for module in (committee_training, head):
        monkeypatch.setattr(module, "MEMBERS", 2)
    monkeypatch.setattr(committee_training, "BATCH", 3)
    views = committee_training.cached_views
    monkeypatch.setattr(committee_training, "cached_views", lambda *given: views(*given[:2], given[2] // 4, *given[3:]))
    data = label_set(tmp_path, train=8, val=4, name="crack")  # a red block, which is no crack to the shipped detector
    done = train(data, tmp_path / "mine.onnx", groups=tmp_path / "pipes.csv", epochs=30)
    assert (done.frames, done.held_out, done.notes) == (8, 4, [])
    assert judge(Detector(), read_frames(data, "val"))["crack"].average_precision < 0.3
    assert done.scores["crack"].average_precision > 0.7
    assert done.crossed["crack"].labels == 8
    block = read_frames(data, "val")[0].image()
    before, after = (
        max(box.confidence for box in Detector(path)(block) if box.kind != "crack") for path in (SHIPPED, done.detector)
    )
    assert after > before / 2 > 0.05  # unlabelled kinds would otherwise be taught as absent
    assert not list(tmp_path.glob("*.training-*"))


def test_yolo_learns_from_scratch(tmp_path):
    done = train(label_set(tmp_path, train=24, val=8), tmp_path / "yolo.onnx", epochs=20, **SMALL)
    assert done.scores["obstacle"].average_precision > 0.5
    assert "--groups" in done.notes[0]


def test_a_stop_changes_nothing(tmp_path, monkeypatch):
    data, steps, update = label_set(tmp_path), [], descent._update
    whole = train(data, tmp_path / "whole.onnx", epochs=4, **SMALL)
    with stopping(after=50), pytest.raises(KeyboardInterrupt):
        monkeypatch.setattr(descent, "CHECKPOINT_EVERY_S", 0)
        train(data, tmp_path / "stopped.onnx", epochs=4, **SMALL)
    assert not (tmp_path / "stopped.onnx").exists()
    monkeypatch.setattr(descent, "_update", lambda *arguments: (steps.append(arguments[-1]), update(*arguments)))
    resumed = train(data, tmp_path / "stopped.onnx", epochs=4, **SMALL)
    assert set(steps) == {3, 4}
    assert resumed.detector.read_bytes() == whole.detector.read_bytes()


def test_a_pipe_on_both_sides_is_split_anew(tmp_path, cli):
    data = label_set(tmp_path, train=14, val=2)  # the last pipe has two frames on each side
    options = "--method", "yolov8n", "--size", 64, "--epochs", 1, "--groups", tmp_path / "pipes.csv"
    done = cli("pipe", "train", data, "--out", tmp_path / "yolo.onnx", *options)
    assert "split anew by pipe: 4 held out" in done.stderr
    assert "Trained on 12 frames" in done.stdout


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"method": "best"}, "no method"), ({"epochs": 0}, "--epochs"), ({"size": 100}, "multiple of 32")],
)
def test_wrong_options_are_refused(tmp_path, options, cause):
    with pytest.raises(UsageError, match=cause):
        train(label_set(tmp_path), tmp_path / "mine.onnx", **options)


def test_neither_the_shipped_detector_nor_a_strangers_file_is_overwritten(tmp_path):
    data = label_set(tmp_path)
    for out in (SHIPPED, data):
        with pytest.raises(UsageError, match="Choose another --out"):
            train(data, out)


def test_a_start_of_the_wrong_sort_is_refused(tmp_path):
    with pytest.raises(InputError, match="not the weights of facebook/dinov2-small"):
        train(label_set(tmp_path), tmp_path / "mine.onnx", method="dinov2", start=SHIPPED)
    assert not list(tmp_path.glob("*.training-*"))


def test_too_few_frames_are_refused(tmp_path):
    with pytest.raises(InputError, match="3 frames with 3 boxes"):
        train(label_set(tmp_path, train=3), tmp_path / "mine.onnx")


@pytest.mark.parametrize("quarters", range(4))
def test_boxes_follow_the_picture_through_every_view(tmp_path, quarters):
    frame = read_frames(label_set(tmp_path, train=1), "train")[0]
    view = varied(rolled(plain(frame, 200), quarters), quarters % 2 == 1, np.random.default_rng(quarters))
    rows, columns = np.nonzero(view.image[..., 2] > 2 * view.image[..., 0].astype(int) + 40)
    assert 200 * view.boxes[0] == pytest.approx([columns.min(), rows.min(), columns.max(), rows.max()], abs=4)


def test_yolov8n_has_the_published_size():
    # Ultralytics gives 3,157,200 for 80 classes, of which 16 are the fixed weights of the bins.
    assert sum(weight.numel() for weight in Yolo(80, 640, attention=False).parameters()) == 3_157_200 - 16


def test_cbam_multiplies_by_channel_then_by_place():
    cbam, x = Cbam(16), torch.rand(1, 16, 5, 5)
    with torch.no_grad():
        for weight in cbam.parameters():
            weight.zero_()
        cbam.spatial.weight[0, 1, 3, 3] = 1  # reads the greatest channel at each place
        assert torch.allclose(cbam(x), x / 2 * (x / 2).amax(1, keepdim=True).sigmoid())
