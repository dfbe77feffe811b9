"""Videos as recorders write them."""

from fractions import Fraction

import cv2
import numpy as np
import pytest
from camera.filming import write_video

from overbore.errors import InputError
from overbore.pipe.formats.video import describe, is_video, open_reel


def shades(count, size=(96, 128)):
    """Pictures that carry their number as their brightness."""
    return [np.full((*size, 3), 30 + 4 * index, np.uint8) for index in range(count)]


def read(path, every_s=0.01):
    with open_reel(path) as reel:
        return list(reel.pictures(every_s))


@pytest.mark.parametrize(
    ("suffix", "codec"),
    [("mp4", "libx264"), ("mov", "mpeg4"), ("avi", "mpeg4"), ("mkv", "libx264"), ("mpg", "mpeg2video"),
     ("ts", "mpeg2video"), ("wmv", "wmv2")],
)  # fmt: skip
def test_every_container_is_known_by_content_and_timed_from_zero(tmp_path, suffix, codec):
    path = write_video(tmp_path / f"a.{suffix}", shades(50), codec=codec, rate=25).rename(tmp_path / "100%d é.dat")
    assert is_video(path)
    pictures = read(path, 0.4)
    assert [time_s for time_s, _ in pictures] == pytest.approx([0, 0.4, 0.8, 1.2, 1.6], abs=0.13)
    for time_s, image in pictures:
        assert image.mean() == pytest.approx(30 + 100 * time_s, abs=4)


def test_a_varying_rate_is_timed_by_its_stamps(tmp_path):
    times_s = [0, 0.04, 0.08, 1.0, 1.4, 3.0, 3.04]
    path = write_video(tmp_path / "a.mkv", shades(7), times_s, rate=25)
    assert [time_s for time_s, _ in read(path)] == pytest.approx(times_s)


def test_wide_pixels_are_made_square(tmp_path):
    squeezed = cv2.ellipse(np.zeros((120, 120, 3), np.uint8), (60, 60), (30, 40), 0, 0, 360, (255,) * 3, -1)
    path = write_video(tmp_path / "a.mp4", [squeezed] * 2, aspect=Fraction(4, 3))
    _, _, width, height = cv2.boundingRect((read(path)[0][1][..., 0] > 128).astype(np.uint8))
    assert width == pytest.approx(height, abs=2)
    assert describe(path)["pixel_aspect"] == pytest.approx(4 / 3)


def test_interlacing_leaves_no_comb(tmp_path):
    combed = shades(1)[0]
    combed[1::2, 40:80] = 220
    path = write_video(tmp_path / "a.mpg", [combed] * 5, codec="mpeg2video", rate=25, options={"flags": "+ildct+ilme"})
    assert describe(path)["interlaced"]
    assert np.abs(np.diff(read(path)[0][1][:, 60, 1].astype(int))).max() < 20


def test_a_cut_off_file_gives_what_it_has(tmp_path):
    noise = np.random.default_rng(0).integers(0, 255, (40, 96, 128, 3), np.uint8)
    path = write_video(tmp_path / "a.avi", noise)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with open_reel(path) as reel:
        assert 15 < len(list(reel.pictures(0.25))) < 22
        assert (reel.duration_s, reel.stated_s) == pytest.approx((5, 10), abs=0.6)


def test_an_mp4_without_its_index_is_refused_with_the_cause(tmp_path):
    path = write_video(tmp_path / "a.mp4", shades(20))
    path.write_bytes(path.read_bytes().partition(b"moov")[0])
    with pytest.raises(InputError, match="lost its index"):
        read(path)


def test_a_title_in_a_legacy_encoding_is_harmless(tmp_path):
    path = write_video(tmp_path / "a.avi", shades(3))
    data = path.read_bytes()
    assert b"Lavf" in data
    path.write_bytes(data.replace(b"Lavf", "Maße".encode("cp1252")))
    assert len(read(path)) == 3


def test_a_playlist_is_no_video_whatever_its_name(tmp_path):
    write_video(tmp_path / "other.avi", shades(3))
    (path := tmp_path / "a.mp4").write_text("ffconcat version 1.0\nfile other.avi\n")
    assert not is_video(path)
    with pytest.raises(InputError, match="not an MP4"):
        read(path)
