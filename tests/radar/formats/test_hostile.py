"""Damaged and absurd files: a quick refusal in little memory, or a line that is fit to use."""

import os
import pickle
import struct
import tracemalloc
import zipfile

import numpy as np
import pytest
from radar.formats import instruments
from radar.formats.instruments import WRITERS

from overbore import info
from overbore.errors import InputError
from overbore.radar.conditioning import condition
from overbore.radar.formats.reading import find, read

ROUNDS = int(os.environ.get("OVERBORE_FUZZ_ROUNDS", 150))
WORDS = [b"", b"0", b"-1", b"1e308", b"1e-320", b"nan", b"inf", b"9" * 400, b"\xff", b"0.5", b"65535", b"1,5", b"1e9"]
FLOATS = [0, -1, 1e-42, 0.5, 2, 4, 65535, 1e9, 3e38, np.inf, np.nan]


def refusal(path):
    """Why a file is refused, which must take under 8 MB."""
    tracemalloc.start()
    try:
        with pytest.raises(InputError) as error:
            read(path)
        assert tracemalloc.get_traced_memory()[1] < 8e6
    finally:
        tracemalloc.stop()
    return str(error.value)


def overwritten(path, offset, layout, value):
    data = bytearray(path.read_bytes())
    struct.pack_into(layout, data, offset, value)
    path.write_bytes(data)
    return path


@pytest.mark.parametrize(
    ("kind", "offset", "layout", "value", "cause"),
    [
        ("dt1", 8, "<f", 4e9, "4e+09 samples"),
        ("dt1", 20, "<f", 1e9, "1e+09 bytes a sample"),
        ("dzt", 52, "<H", 65535, "65535 channels"),
        ("dzt", 4, "<H", 0, "0 samples"),
        ("dzt", 4, "<H", 65535, "cut off"),
        ("dzt", 2, "<H", 1023, "ends before its scans begin"),
        ("dzt", 14, "<f", 1e30, "trace spacing of 1e-30"),
        ("segy", 3220, "<H", 65535, "cut off"),
    ],
)
def test_absurd_binary_headers(tmp_path, kind, offset, layout, value, cause):
    assert cause in refusal(overwritten(WRITERS[kind](tmp_path / "a"), offset, layout, value))


def test_absurd_text_headers(tmp_path):
    assert "1e+12 samples" in refusal(instruments.rd3(tmp_path / "a", keys={"SAMPLES": 10**12}))
    assert "sample interval" in refusal(instruments.rd3(tmp_path / "b", keys={"FREQUENCY": 1e-9}))
    assert "distance of 1e+308 m" in refusal(instruments.dt1(tmp_path / "d", keys={"ANTENNA SEPARATION": 1e308}))
    (line,) = read(instruments.dt1(tmp_path / "c", keys={"NUMBER OF TRACES": 10**12}))
    assert len(line.traces) == 40 and "cut off" in line.notes[0]


def test_a_leap_in_position_does_not_fill_memory_with_blanks(tmp_path):
    (line,) = read(instruments.dt1(tmp_path / "a", positions=np.r_[np.arange(39) / 4, 1e12]))
    assert len(line.traces) == 40 and "leap about" in line.notes[0]


def test_a_file_over_the_limit_is_not_loaded(tmp_path):
    path = instruments.dzt(tmp_path / "a")
    os.truncate(path, 2**30 + 2**20)  # sparse, so it takes no disk
    assert "1,025 MiB, and the limit is 1,024 MiB" in refusal(path)


def test_archives_that_unpack_without_end(tmp_path):
    path, line = tmp_path / "a.gpz", instruments.project_line("A")
    bomb = instruments.zipped(line | {"A.dt1": bytes(2**25)})
    path.write_bytes(bomb)
    assert "the limit is 100 to 1" in refusal(path)
    path.write_bytes(bomb.replace(struct.pack("<I", 2**25), struct.pack("<I", 1000)))  # it lies about its size
    assert "damaged" in refusal(path)
    path.write_bytes(instruments.zipped({f"{n}.dt1": bytes(2**19) for n in range(40)}))
    assert "the limit is 100 to 1" in refusal(path)
    path.write_bytes(instruments.zipped(line, zipfile.ZIP_BZIP2))
    assert "compressed in a way" in refusal(path)


def test_entities_in_a_dzx_are_not_expanded_without_end(tmp_path):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(11))
    (tmp_path / "a.dzx").write_text(f'<!DOCTYPE DZX [<!ENTITY e0 "{"ha" * 50}">{entities}]><DZX>&e11;</DZX>')
    assert "DZX file is damaged" in read(instruments.dzt(tmp_path / "a"))[0].notes[0]


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


@pytest.mark.parametrize("suffix", [".dt1", ".gpz", ".dzt", ".rd3", ".sgy", ".gpr", ".pkl"])
def test_nothing_is_unpickled(tmp_path, suffix):
    (path := tmp_path / f"a{suffix}").write_bytes(pickle.dumps(Trap(tmp_path / "sprung")))
    with pytest.raises(InputError):
        info(path)
    assert not (tmp_path / "sprung").exists()


def mutated(data, rng):
    """A few blows, most of them to the headers."""
    data = bytearray(data)
    for _ in range(rng.integers(1, 5)):
        at = int(rng.integers(min(rng.choice([40, 130, 3900, 10**9]), len(data)) + 1))
        match rng.integers(7):
            case 0:
                del data[at:]
            case 1:
                del data[at : at + rng.integers(1, 300)]
            case 2:
                data[at : at + 4] = rng.bytes(4)
            case 3:
                data[at // 2 * 2 : at // 2 * 2 + 4] = np.float32(rng.choice(FLOATS)).tobytes()
            case 4:
                data[at : at + 2] = np.uint16(rng.choice([0, 1, 2, 3, 8, 32, 1024, 32767, 65535])).tobytes()
            case 5:
                at = -int(rng.integers(1, 300))  # an archive's directory is at its end
                data[at : at + 1] = rng.bytes(1)
            case _:
                words = bytes(data).split(mark := [b" ", b",", b":", b"\t"][rng.integers(4)])
                at = rng.integers(len(words))
                words[at] = WORDS[rng.integers(len(WORDS))] + b"".join(words[at].partition(b"\r")[1:])
                data = bytearray(mark.join(words))
    return bytes(data)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kind", WRITERS)
def test_fuzz(tmp_path, kind):
    instruments.located(tmp_path / "a", kind)
    originals = {file: file.read_bytes() for file in sorted(tmp_path.iterdir())}
    opened = 0
    for seed in range(ROUNDS):
        rng = np.random.default_rng(seed)
        file = list(originals)[rng.integers(len(originals))]
        if kind == "gpz" and seed % 2:  # past the archive's checksums
            members = instruments.project_line("a")
            name = rng.choice(list(members))
            members[name] = mutated(members[name] if name == "a.dt1" else members[name].encode(), rng)
            file.write_bytes(instruments.zipped(members))
        else:
            file.write_bytes(mutated(originals[file], rng))
        lines, errors = find([tmp_path])
        assert lines or errors, seed
        for line in lines:
            try:
                profile = line.read()
                assert np.isfinite(profile.traces).all() and profile.interval_ns > 0, seed
                assert not profile.fixes or (abs(profile.fixes.latitude) <= 90).all(), seed
                assert np.isfinite(condition(profile).echoes).all(), seed
                opened += 1
            except InputError as error:
                assert error.remedy, seed
            except Exception as error:
                error.add_note(f"seed {seed}")
                raise
        file.write_bytes(originals[file])
    assert 0.1 * ROUNDS < opened < 0.95 * ROUNDS  # the blows land, and are not all fatal
