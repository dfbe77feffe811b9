"""One file of a ROS recording, whatever its container, name or state."""

import shutil
import struct
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import apsw
import zstandard
from rosbags import rosbag1, rosbag2
from rosbags.interfaces import Connection
from rosbags.rosbag2.storage_mcap import McapReader
from rosbags.rosbag2.storage_sqlite3 import Sqlite3Reader

from overbore.errors import InputError
from overbore.pipe.formats import salvage
from overbore.pipe.formats.unpacking import limit_rosbags, unzstd

ZSTD = b"\x28\xb5\x2f\xfd"
MAGIC = {b"#ROSBAG V2": "bag", salvage.MCAP_MAGIC: "mcap", b"SQLite format 3": "db3", ZSTD: "zstd"}
MOST_EXPANSION = 1000  # sensor data packs to a half or a tenth; more than this is an archive that never ends
DAMAGE = (
    rosbag1.ReaderError,
    rosbag2.ReaderError,
    apsw.Error,
    zstandard.ZstdError,
    struct.error,
    ValueError,
    TypeError,
)
Raw = tuple[Connection, int, bytes]


@dataclass(frozen=True)
class Part:
    """An open file of messages."""

    path: Path
    ros1: bool
    connections: list[Connection]
    span_ns: tuple[int, int]
    read: Callable[[list[Connection]], Iterator[Raw]]
    loss: str = ""

    def messages(self, connections: list[Connection]) -> Iterator[Raw]:
        """Connection, log time and bytes of each message."""
        try:
            for connection, logged_ns, raw in self.read(connections):
                packed = not self.ros1 and raw[:4] == ZSTD  # CDR itself starts with a zero
                yield connection, logged_ns, unzstd(raw) if packed else raw
        except DAMAGE as error:
            raise InputError(self.path, f"it is damaged ({error})", "Copy it from the crawler again.") from error


def container(path: Path) -> str | None:
    """`bag`, `mcap`, `db3` or `zstd`, by a file's first bytes; None for any other file."""
    with path.open("rb") as file:
        head = file.read(8192)
    kind = next((name for magic, name in MAGIC.items() if head.startswith(magic)), None)
    return None if kind == "db3" and b"serialization_format" not in head else kind


def open_part(path: Path, stack: ExitStack) -> Part:
    """Open a file until `stack` closes."""
    limit_rosbags()
    try:
        file = _unpacked(path, stack) if container(path) == "zstd" else path
        kind = container(file)
        if kind is None or kind == "zstd":
            raise InputError(path, "it is not a ROS recording", "Give a .bag, .db3 or .mcap file.")
        if kind == "mcap" and (profile := salvage.mcap_profile(file)) != "ros2":
            problem = f"it is an MCAP file, but its profile is {profile!r} and not ROS 2"
            raise InputError(path, problem, "Give a recording made by `ros2 bag record`.")
        whole, loss = salvage.whole_copy(file, kind, lambda: _scratch(stack))
        reader: Any = {"bag": rosbag1.Reader, "mcap": McapReader, "db3": Sqlite3Reader}[kind](whole)
        reader.open()
        stack.enter_context(closing(reader))
        times = reader if kind == "bag" else reader.metadata
        span_ns = (times.start_time, times.end_time)
        return Part(path, kind == "bag", list(reader.connections), span_ns, reader.messages, loss)
    except DAMAGE as error:
        raise InputError(path, f"it is damaged ({error})", "Copy it from the crawler again.") from error


def _scratch(stack: ExitStack) -> Path:
    return Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="overbore-"))) / "part"


def _unpacked(path: Path, stack: ExitStack) -> Path:
    target = _scratch(stack)
    limit = min(MOST_EXPANSION * path.stat().st_size + 2**20, shutil.disk_usage(target.parent).free * 0.9)
    with zstandard.open(path, "rb") as source, target.open("wb") as file:
        while block := source.read(2**22):
            if file.tell() + len(block) > limit:
                problem = f"it unpacks to more than {limit / 1e6:.0f} MB"
                raise InputError(path, problem, "If it is a real recording, unpack it with zstd first.")
            file.write(block)
    return target
