"""Recordings that were cut off by a power loss: a scratch copy of what is whole, with an index again."""

import struct
from collections.abc import Callable, Iterator
from io import BytesIO
from pathlib import Path
from typing import Any, BinaryIO

from rosbags import rosbag1
from rosbags.rosbag1.reader import decompressors

MCAP_MAGIC = b"\x89MCAP0\r\n"
MCAP_DATA = range(0x01, 0x0F)  # the kinds of record that come before the summary
MCAP_FOOTER = struct.pack("<BQQQI", 0x02, 20, 0, 0, 0) + MCAP_MAGIC
BAG_MESSAGE, BAG_CHUNK, BAG_CONNECTION = b"\x02", b"\x05", b"\x07"


def mcap_profile(path: Path) -> str:
    """What an MCAP file says that it holds."""
    with path.open("rb") as file:
        head = file.read(128)
    return head[21 : 21 + int.from_bytes(head[17:21], "little")].decode("ascii", "replace")


def whole_copy(path: Path, kind: str, scratch: Callable[[], Path]) -> tuple[Path, str]:
    """The file itself if it was closed properly; otherwise a repaired copy, and a sentence on what was lost."""
    size = path.stat().st_size
    with path.open("rb") as file:
        if kind == "db3" or (_mcap_closed if kind == "mcap" else _bag_closed)(file, size):
            return path, ""
        copy = scratch()
        kept = (_copy_mcap if kind == "mcap" else _copy_bag)(file, size, copy)
    lost = f"Its last {size - kept:,} bytes, and whatever was never written, are lost."
    return copy, f"{path.name} was cut off, and only what is whole was used. {lost}"


def _mcap_closed(file: BinaryIO, size: int) -> bool:
    file.seek(max(size - len(MCAP_MAGIC), 1))
    return file.read() == MCAP_MAGIC


def _copy_mcap(file: BinaryIO, size: int, copy: Path) -> int:
    kept = file.seek(len(MCAP_MAGIC))
    with copy.open("wb") as target:
        target.write(MCAP_MAGIC)
        while len(head := file.read(9)) == 9:
            kind, length = struct.unpack("<BQ", head)
            if kind not in MCAP_DATA or kept + 9 + length > size:
                break
            target.write(head + file.read(length))
            kept += 9 + length
        target.write(MCAP_FOOTER)
    return kept


def _bag_closed(file: BinaryIO, size: int) -> bool:
    file.readline()
    header = next(_bag_records(file, size), None)
    if header is None:
        raise ValueError("it ends inside its header")
    index = int.from_bytes(header[0].get("index_pos", b""), "little")
    wanted = sum(int.from_bytes(header[0].get(name, b""), "little") for name in ("conn_count", "chunk_count"))
    return 0 < file.seek(index) <= size and sum(1 for _ in _bag_records(file, size)) >= wanted


def _copy_bag(file: BinaryIO, size: int, copy: Path) -> int:
    file.seek(0)
    kept = len(file.readline())
    connections: dict[bytes, Any] = {}
    with rosbag1.Writer(copy) as writer:
        for header, data in _bag_records(file, size):
            kept = file.tell() if data else kept
            if header["op"] != BAG_CHUNK or not data:
                continue
            chunk = decompressors[header["compression"].decode()](data)
            for inner, body in _bag_records(BytesIO(chunk), len(chunk)):
                if inner["op"] == BAG_CONNECTION and inner["conn"] not in connections:
                    about = {key: value.decode("utf-8", "replace") for key, value in _bag_fields(body).items()}
                    connections[inner["conn"]] = writer.add_connection(
                        inner["topic"].decode(),
                        about["type"].replace("/", "/msg/"),
                        msgdef=about["message_definition"],
                        md5sum=about["md5sum"],
                        callerid=f"{about.get('callerid', '')}/{len(connections)}",
                    )
                elif inner["op"] == BAG_MESSAGE:
                    seconds, nanoseconds = struct.unpack("<II", inner["time"])
                    writer.write(connections[inner["conn"]], seconds * 10**9 + nanoseconds, body)
    return kept


def _bag_records(file: BinaryIO, size: int) -> Iterator[tuple[dict[str, bytes], bytes]]:
    """Header and data of each record, up to the first that is not whole."""

    def sized() -> bytes | None:
        head = file.read(4)
        length = int.from_bytes(head, "little")
        return file.read(length) if len(head) == 4 and file.tell() + length <= size else None

    while (header := sized()) and (data := sized()) is not None and "op" in (fields := _bag_fields(header)):
        yield fields, data


def _bag_fields(header: bytes) -> dict[str, bytes]:
    fields, at = {}, 0
    while at < len(header):
        end = at + 4 + int.from_bytes(header[at : at + 4], "little")
        name, _, value = header[at + 4 : end].partition(b"=")
        fields[name.decode("ascii", "replace")], at = value, end
    return fields
