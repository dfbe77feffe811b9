"""`pipe detect`."""

import csv

import cv2
import PIL.Image
import pytest
from camera.filming import lettered, picture

import overbore
from overbore.pipe.camera.stills import read_picture


def rows(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_every_picture_gets_a_row_and_a_broken_one_is_named(tmp_path, cli):
    (folder := tmp_path / "frames").mkdir()
    cv2.imwrite(str(folder / "counted.PNG"), lettered(picture(0.8), "12.5 m"))
    cv2.imwrite(str(folder / "black.jpg"), picture(0.8) * 0)
    (folder / "cut.jpg").write_bytes(cv2.imencode(".jpg", picture(0.8))[1].tobytes()[:5000])
    assert "cut.jpg" in cli("pipe", "detect", folder, "--out", tmp_path / "out", status=1).stderr
    frames = {row["image"]: row for row in rows(tmp_path / "out/frames.csv")}
    assert {name: row["counter_m"] for name, row in frames.items()} == {"counted.PNG": "12.5", "black.jpg": ""}
    assert float(frames["black.jpg"]["reliability"]) == 0 < 0.9 < float(frames["counted.PNG"]["reliability"])
    (source,) = overbore.open_result(tmp_path / "out").sources.values()
    assert [gap.reason for gap in source.gaps] == ["too dark in black.jpg"]


def test_a_picture_is_turned_as_its_camera_was_held(tmp_path):
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    PIL.Image.fromarray(picture(0.8)[..., ::-1]).rotate(90, expand=True).save(tmp_path / "a.png", exif=exif)
    assert (read_picture(tmp_path / "a.png") == picture(0.8)).all()


def test_boxes_are_in_pixels_of_the_original_and_are_never_confirmed(tmp_path, shared):
    for file in sorted((shared / "data/cctv/images/val").iterdir())[:40:10]:
        image = cv2.imread(str(file))
        cv2.imwrite(str(tmp_path / f"small-{file.stem}.png"), image)
        cv2.imwrite(str(tmp_path / f"large-{file.stem}.bmp"), image.repeat(2, axis=1))
    result = overbore.pipe.detect(tmp_path, tmp_path / "out")
    assert {finding.status for finding in result.findings} == {"review"}
    found = sorted(rows(tmp_path / "out/detections.csv"), key=lambda row: -float(row["confidence"]))
    small = next(row for row in found if row["image"].startswith("small"))
    large = next(row for row in found if row["image"][:-4] == "large" + small["image"][5:-4])
    for side, scale in (("x0", 2), ("y0", 1), ("x1", 2), ("y1", 1)):
        assert float(large[side]) == pytest.approx(scale * float(small[side]), abs=30)
