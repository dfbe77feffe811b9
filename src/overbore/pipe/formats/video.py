"""Video files: recognised by content, timed by their own stamps, and shown upright with square pixels."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
from av.container import InputContainer

from overbore import progress
from overbore.arrays import Image
from overbore.errors import InputError

REMEDY = "Copy it from the recorder again, or convert it to MP4."
STILL_BRANDS = (b"heic", b"heix", b"mif1", b"avif", b"crx ")  # photographs in MP4's container
MOST_PIXELS = 8192 * 4320
WORKING_PIXELS = 960 * 576  # standard definition is kept whole
LONGEST_LEAP_S = 600.0  # a longer step between two frames is a restarted clock


def is_video(path: Path) -> bool:
    """Whether a file begins as a video does."""
    return path.is_file() and _container(path) is not None


def describe(path: Path) -> dict[str, Any]:
    """What `overbore info` says of a video."""
    with open_reel(path) as reel:
        stream, first = reel.stream, next(reel.decoded())
        return {
            "name": path.stem,
            "codec": stream.codec_context.name,
            "width": first.width,
            "height": first.height,
            "pixel_aspect": reel.pixel_aspect,
            "interlaced": bool(first.interlaced_frame),
            "frames_per_s": round(float(stream.average_rate), 3) if stream.average_rate else None,
            "duration_s": reel.stated_s,
        }


@contextmanager
def open_reel(path: Path) -> Iterator["Reel"]:
    """Open a video. Its container is named, so FFmpeg never takes it for a playlist and fetches what that lists."""
    if (name := _container(path)) is None:
        raise InputError(path, "it is not an MP4, MOV, AVI, MKV, MPEG or WMV video", REMEDY)
    try:
        container = av.open(path.resolve(), "r", format=name)
    except av.FFmpegError as error:
        problem = f"the video cannot be opened ({error.strerror}); an MP4 that was cut off has lost its index"
        raise InputError(path, problem, "Copy it from the recorder again, or mend it with a repair tool.") from error
    with container:
        yield Reel(path, container)


class Reel:
    """An opened video, read once from start to end."""

    def __init__(self, path: Path, container: InputContainer) -> None:
        stream = container.streams.best("video")
        if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
            raise InputError(path, "it holds no video that can be decoded", REMEDY)
        self._path, self._container, self.stream = path, container, stream
        stream.codec_context.options = {"max_pixels": str(MOST_PIXELS)}
        stream.codec_context.thread_type = "AUTO"
        self.pixel_aspect = float(stream.sample_aspect_ratio or 1)
        self._rate = float(stream.average_rate or stream.guessed_rate or 25)
        self.stated_s = container.duration / av.time_base if container.duration else None
        if container.format.name == "avi" and stream.frames:  # FFmpeg scales the duration down to a cut-off file's size
            self.stated_s = stream.frames / self._rate
        self.duration_s = 0.0  # as far as it has been read

    def pictures(self, every_s: float) -> Iterator[tuple[float, Image]]:
        """The time and picture of about one frame in every `every_s`, all of one size. Damaged frames are left out."""
        if self._rate * every_s >= 4:
            self.stream.codec_context.skip_frame = "NONREF"
        size, due_s, last_s, time_s = None, 0.0, None, 0.0
        origin_s = float((self.stream.start_time or 0) * (self.stream.time_base or 0))
        for frame in self.decoded():
            stamp_s = frame.time if frame.time is not None else (last_s or origin_s) + 1 / self._rate
            if last_s is not None and not -1 < stamp_s - last_s < LONGEST_LEAP_S:
                origin_s = stamp_s - time_s - 1 / self._rate
            last_s, time_s = stamp_s, max(time_s, stamp_s - origin_s)
            self.duration_s = time_s + 1 / self._rate
            if time_s >= due_s - 1e-3:
                due_s = (np.floor(time_s / every_s + 0.01) + 1) * every_s
                size = size or self._working_size(frame)
                if not frame.is_corrupt:
                    yield time_s, _picture(frame, size)

    def decoded(self) -> Iterator[av.VideoFrame]:
        """Every frame that can be decoded, past damage and up to where the file was cut off."""
        count = 0
        packets = progress.track(self._container.demux(self.stream), "Reading the video", self.stream.frames or None)
        try:
            for packet in packets:
                try:
                    frames = self.stream.decode(packet)
                except av.FFmpegError:
                    continue
                count += len(frames)
                yield from frames
        except av.FFmpegError:
            pass  # the caller sees from `duration_s` how much was lost
        if not count:
            raise InputError(self._path, "none of its frames can be decoded, or they are larger than 8K", REMEDY)

    def _working_size(self, frame: av.VideoFrame) -> tuple[int, int]:
        width, height = frame.width * self.pixel_aspect, frame.height
        scale = min(1, (WORKING_PIXELS / (width * height)) ** 0.5)
        scale = 0.5 if 0.5 < scale < 0.55 else scale  # halving is the quickest
        return max(2, round(width * scale / 2) * 2), max(2, round(height * scale / 2) * 2)


def _picture(frame: av.VideoFrame, size: tuple[int, int]) -> Image:
    """Of an interlaced frame only one field is kept: the other shows a later moment, and would comb every edge."""
    if frame.interlaced_frame:
        image = cv2.resize(frame.to_ndarray(format="bgr24")[::2], size)
    else:
        image = frame.to_ndarray(width=size[0], height=size[1], format="bgr24", interpolation="AREA")
    return np.ascontiguousarray(np.rot90(image, round(frame.rotation / 90)), np.uint8)


def _container(path: Path) -> str | None:
    """FFmpeg's name for the file's container."""
    with path.open("rb") as file:
        head = file.read(1000)
    signs = {
        "mov": head[4:8] in (b"ftyp", b"moov", b"mdat", b"wide", b"free") and head[8:12] not in STILL_BRANDS,
        "avi": head[:4] == b"RIFF" and head[8:11] == b"AVI",
        "matroska": head[:4] == b"\x1a\x45\xdf\xa3",
        "mpeg": head[:4] == b"\0\0\x01\xba",
        "mpegvideo": head[:4] == b"\0\0\x01\xb3",
        "mpegts": b"GGGGG" in (head[:940:188], head[4:964:192]),
        "asf": head[:4] == b"\x30\x26\xb2\x75",
    }
    return next((name for name, shown in signs.items() if shown), None)
