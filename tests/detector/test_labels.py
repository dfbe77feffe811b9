from types import SimpleNamespace

import numpy as np
import pytest
from detector.drawn import label_set

from overbore.errors import InputError
from overbore.pipe.camera.labels import read_frames, read_pipes
from overbore.pipe.camera.lesson import folds


@pytest.fixture
def data(tmp_path):
    return label_set(tmp_path, train=4, name="Root Intrusion")


@pytest.mark.parametrize(
    "row",
    [b"0 0.5 0.4 0.2 0.4\n", b"\xef\xbb\xbf0\t0.5\t0.4\t0.2\t0.4\r\n\r\n", b"0 0.4 0.2 0.6 0.3 0.5 0.6"],
    ids=["box", "from Windows", "outline"],
)
def test_labels_become_corners_and_kinds(data, row):
    (data.parent / "labels/train/00.txt").write_bytes(row)
    frame = read_frames(data, "train")[0]
    assert frame.kinds == ("intrusion",)
    assert frame.boxes[0] == pytest.approx([0.4, 0.2, 0.6, 0.6])


def test_a_picture_without_labels_is_sound_pipe(data):
    (data.parent / "labels/train/01.txt").unlink()
    assert [len(frame.kinds) for frame in read_frames(data, "train")] == [1, 0, 1, 1]


@pytest.mark.parametrize("train", ["../images/train", "[images/train]", "list.txt"])
def test_other_ways_to_list_the_pictures(data, train):
    (data.parent / "list.txt").write_text("".join(f"./images/train/0{index}.png\n" for index in range(4)))
    data.write_text(f"train: {train}\nnames:\n  0: crack\n")
    assert [frame.kinds for frame in read_frames(data, "train")] == [("crack",)] * 4


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("0 64 48 20 20", "outside the picture"),
        ("0 nan 0.5 0.1 0.1", "outside the picture"),
        ("3 0.5 0.5 0.1 0.1", "class 3"),
        ("0 0,5 0,5 0,1 0,1", "neither a box"),
        ("0 0.5 0.5 0.1 0.1 0.9", "neither a box"),
        ("0 0.5 0.5", "empty"),
    ],
)
def test_a_bad_row_is_named(data, row, cause):
    (data.parent / "labels/train/02.txt").write_text(f"0 0.5 0.5 0.1 0.1\n{row}\n")
    with pytest.raises(InputError, match=rf"02\.txt: line 2 .*{cause}"):
        read_frames(data, "train")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("train: images/train", "lists class names"),
        ("{", "lists class names"),
        ("train: elsewhere\nnames: [crack]", "no pictures"),
        ("train: images/train\nnames: [joint]", r"'joint' match no kind.*data\.kinds\.csv"),
    ],
)
def test_a_bad_data_file_is_explained(data, text, cause):
    data.write_text(text)
    with pytest.raises(InputError, match=cause):
        read_frames(data, "train")


def test_pipes_are_found_by_name_stem_or_path(data):
    groups = data.parent / "pipes.csv"
    groups.write_text("Image;Pipe\n00.png;A\n01;A\nimages\\train\\02.png;B\n")
    assert read_pipes(groups, read_frames(data, "train")) == ["A", "A", "B", ""]


def test_no_pipe_lies_in_two_folds():
    pipes = np.random.default_rng(0).choice(list("ABCDEFG"), 100)
    part = folds([SimpleNamespace(kinds=())] * 100, list(pipes), 4)
    assert set(part) == {0, 1, 2, 3}
    assert all(len(set(part[pipes == pipe])) == 1 for pipe in pipes)


def test_the_few_pipes_that_hold_a_kind_go_to_different_folds():
    frames = [SimpleNamespace(kinds=(kind,)) for kind in ["deposit", "crack", "crack", "deposit", "crack", "crack"]]
    part = folds(frames, list("ABCDEF"), 2)
    assert part[0] != part[3]
    assert np.bincount(part).tolist() == [3, 3]
