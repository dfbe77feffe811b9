"""Unpacks a recording's chunks and messages within a limit, so that a damaged size cannot use up the memory."""

import bz2
from collections.abc import Callable
from functools import partial
from typing import Any

import lz4.frame
import zstandard
from rosbags.rosbag1.reader import decompressors as ros1
from rosbags.rosbag2.storage_mcap import DECOMPRESSORS as MCAP

LARGEST = 2**28
TOO_LARGE = f"a chunk or message unpacks to more than {LARGEST >> 20} MB"


def unzstd(data: bytes, size: int = LARGEST) -> bytes:
    """Zstandard data that should come to at most `size`."""
    if max(size, zstandard.frame_content_size(data)) > LARGEST:
        raise ValueError(TOO_LARGE)
    return zstandard.decompress(data, size)


def _unpack(start: Callable[[], Any], data: bytes, _size: int = 0) -> bytes:
    stream = start()
    try:
        unpacked: bytes = stream.decompress(data, LARGEST)
    except (OSError, RuntimeError) as error:
        raise ValueError(error) from error
    if not stream.eof:
        raise ValueError(TOO_LARGE if len(unpacked) == LARGEST else "a chunk ends too soon")
    return unpacked


def limit_rosbags() -> None:
    """Put these in the place of rosbags' own functions, which have no limit and offer no setting for one."""
    ros1.update(bz2=partial(_unpack, bz2.BZ2Decompressor), lz4=partial(_unpack, lz4.frame.LZ4FrameDecompressor))
    MCAP.update(zstd=unzstd, lz4=partial(_unpack, lz4.frame.LZ4FrameDecompressor))
