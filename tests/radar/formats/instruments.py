"""Writes small lines as each instrument does, byte by byte and without the product's help."""

import io
import struct
import zipfile
from functools import reduce
from operator import xor

import numpy as np

TRACES, SAMPLES, INTERVAL_NS, SPACING_M, MHZ = 40, 64, 0.5, 0.25, 250
LATITUDE, LONGITUDE, METRES_PER_DEGREE = 39.75, -105.25, 111_195


def ground(traces=TRACES, samples=SAMPLES, arrival=12):
    """Integers within 8 bits: a direct wave at sample `arrival` and noise. Every trace differs."""
    lag = (np.arange(samples) - np.reshape(arrival, (-1, 1))) * INTERVAL_NS * MHZ / 1000 * np.pi
    noise = np.random.default_rng(0).integers(-5, 6, (traces, samples))
    return np.round(100 * (1 - 2 * lag**2) * np.exp(-(lag**2))).astype(int) + noise


def latitude_of(trace, step_m=SPACING_M):
    """The lines head north."""
    return LATITUDE + trace * step_m / METRES_PER_DEGREE


def nmea(body):
    return f"${body}*{reduce(xor, body.encode()):02X}"


def gga(latitude, longitude=LONGITUDE, quality=4, talker="GP"):
    north, east = (f"{int(abs(v)):0{width}}{abs(v) % 1 * 60:010.7f}" for v, width in ((latitude, 2), (longitude, 3)))
    place = f"{north},{'NS'[int(latitude < 0)]},{east},{'EW'[int(longitude < 0)]}"
    return nmea(f"{talker}GGA,120000.00,{place},{quality},12,0.8,1760.0,M,-16.0,M,,")


def gps_text(sentences):
    """From sentences by trace, counted from 0."""
    return "".join(f"Trace #{t + 1} at position {t * SPACING_M:f}\r\n{line}\r\n" for t, line in sentences.items())


def gp2_text(rows, offset="0.00,0.00,0.00"):
    head = f";GPS@@@\n;Offset_m={offset}\n;Latency_s=0.00\ntraces,odo_tick,pos(m),time_elapsed(s),GPS\n"
    return head + "".join(f'{trace + 1},0,0.0,1.4,"{sentence}"\n' for trace, sentence in rows)


def dzg_text(sentences):
    return "".join(f"$GSSIS,{trace},-1\r\n{sentence}\r\n\r\n" for trace, sentence in sentences.items())


def cor_text(traces):
    rows = (f"{t + 1}\t2019-07-26\t16:58:43\t{latitude_of(t):.11f}\tN\t{-LONGITUDE:.11f}\tW" for t in traces)
    return "".join(f"{row}\t2663.650\tM\t0.800\r\n" for row in rows)


def track(step_m=SPACING_M, count=TRACES):
    return {trace: gga(latitude_of(trace, step_m)) for trace in range(0, count, 5)}


def hd_lines(traces, keys=None, date="2017-04-10"):
    values = {
        "NUMBER OF TRACES": len(traces),
        "NUMBER OF PTS/TRC": traces.shape[1],
        "TIMEZERO AT POINT": 13,
        "TOTAL TIME WINDOW": traces.shape[1] * INTERVAL_NS,
        "STARTING POSITION": 0,
        "STEP SIZE USED": SPACING_M,
        "POSITION UNITS": "m",
        "NOMINAL FREQUENCY": MHZ,
        "ANTENNA SEPARATION": 0.5,
        "SURVEY MODE": "Reflection",
    } | (keys or {})
    return ["1234", "A test line", date, *(f"{key:<19}= {value}" for key, value in values.items() if value is not None)]


def dt1_bytes(traces, *, floats=False, positions=None, first=1, marks=(), located=False):
    positions = np.arange(len(traces)) * SPACING_M if positions is None else positions
    data = b""
    for index, (trace, position) in enumerate(zip(traces, positions, strict=True)):
        header = bytearray(128)
        struct.pack_into("<8f", header, 0, first + index, position, len(trace), 0, 0, 4 if floats else 2, 400, 4)
        struct.pack_into("<2d", header, 32, *((LONGITUDE, latitude_of(index)) if located else (0, 0)))
        struct.pack_into("<f2s", header, 96, *((1, b"F1") if index in marks else (0, b"")))
        data += header + trace.astype("<f4" if floats else "<i2").tobytes()
    return data


def dt1(stem, traces=None, keys=None, date="2017-04-10", **options):
    traces = ground() if traces is None else traces
    _put(stem, ".HD", "\r\n".join(hd_lines(traces, keys, date)).encode())
    return _put(stem, ".DT1", dt1_bytes(traces, **options))


def zipped(members, compression=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, compression)
    return buffer.getvalue()


def project_line(inner, traces=None):
    traces = ground() if traces is None else traces
    return {
        f"{inner}.dt1": dt1_bytes(traces, floats=True),
        f"{inner}.hd": "\n".join(hd_lines(traces, {"DATA TYPE": "I*2"})),
        f"{inner}.gp2": gp2_text(track(count=len(traces)).items()),
    }


def gpz(stem, traces=None):
    return _put(stem, ".GPZ", zipped({"./Lineset/": "", **project_line(f"Lineset/{stem.name}", traces)}))


def dzt(stem, traces=None, *, bits=16, antennas=("250MHZ",), ranges_ns=None, code=1024, marks=(), fields=None):
    """Channel n holds the traces times (-1) ** n. `fields` overwrites the header: {offset: (format, value)}."""
    traces = ground() if traces is None else traces
    data = b""
    for antenna, range_ns in zip(antennas, ranges_ns or [traces.shape[1] * INTERVAL_NS] * len(antennas), strict=True):
        header = bytearray(1024)
        struct.pack_into("<4Hh5f", header, 0, 0xFF, code, traces.shape[1], bits, 3, 64, 1 / SPACING_M, 0, 0, range_ns)
        struct.pack_into("<I16xHf", header, 32, (2017 - 1980) << 25 | 4 << 21 | 10 << 16, len(antennas), 9)
        struct.pack_into("14s", header, 98, antenna.encode())
        for offset, (layout, value) in (fields or {}).items():
            struct.pack_into(f"<{layout}", header, offset, value)
        data += header
    kind, zero = {8: ("u1", 128), 16: ("<u2", 32768), 32: ("<i4", 0)}[bits]
    scans = np.stack([traces * (-1) ** channel + zero for channel in range(len(antennas))], axis=1)
    scans[..., 0], scans[..., 1] = np.arange(len(traces))[:, None], 0xF0 if bits == 8 else 0
    scans[list(marks), :, 1] = 25600
    return _put(stem, ".DZT", data.ljust(1024 * code if code < 1024 else 0, b"\xaa") + scans.astype(kind).tobytes())


def rd3(stem, traces=None, keys=None, suffix=".rd3"):
    traces = ground() if traces is None else traces
    values = {
        "SAMPLES": traces.shape[1],
        "FREQUENCY": 1000 / INTERVAL_NS,
        "SIGNAL POSITION": 348.25,
        "DISTANCE FLAG": 1,
        "TIME FLAG": 0,
        "TIME INTERVAL": " 0.000000",
        "DISTANCE INTERVAL": f" {SPACING_M}",
        "OPERATOR": "",
        "ANTENNAS": f"{MHZ} MHz shielded=1",
        "COMMENT": "Cart=4",
        "TIMEWINDOW": traces.shape[1] * INTERVAL_NS,
        "LAST TRACE": len(traces),
    } | (keys or {})
    _put(stem, ".rad", "".join(f"{key}:{value}\r\n" for key, value in values.items()).encode())
    return _put(stem, suffix, traces.astype("<i2" if suffix == ".rd3" else "<i4").tobytes())


def segy(stem, traces=None, *, vendor=True, places=None, units=1, scalar=-100):
    """As Sensors & Software export it (little-endian integers under the HD), or else as big-endian floats."""
    traces = ground() if traces is None else traces
    order, code, kind = ("<", 3, "<i2") if vendor else (">", 5, ">f4")
    cards = [*(hd_lines(traces) if vendor else []), *[""] * 40][:40]
    text = "".join(f"C{number:2} {card:<76}" for number, card in enumerate(cards, 1))
    data = bytearray(text.encode("ascii" if vendor else "cp037").ljust(3600, b"\0"))
    struct.pack_into(f"{order}H2xH2xH", data, 3216, round(INTERVAL_NS * 1000), traces.shape[1], code)
    places = [(round(100 * SPACING_M * index), 0) for index in range(len(traces))] if places is None else places
    for trace, place in zip(traces, places, strict=True):
        header = bytearray(240)
        struct.pack_into(f"{order}h2i8xh24xH", header, 70, scalar, *place, units, len(trace))
        data += header + trace.astype(kind).tobytes()
    return _put(stem, ".sgy", data)


def _put(stem, suffix, content):
    stem.parent.mkdir(parents=True, exist_ok=True)
    (path := stem.with_name(stem.name + suffix)).write_bytes(content)
    return path


def located(stem, kind):
    """A line of this kind with all the sidecars that it can have."""
    path = WRITERS[kind](stem)
    sidecars = {
        "dt1": {".GPS": gps_text(track())},
        "dzt": {".DZG": dzg_text(track()), ".DZX": "<DZX><WayPt><scan>7</scan><mark>User</mark></WayPt></DZX>"},
        "rd3": {".cor": cor_text(range(0, TRACES, 5))},
    }
    for suffix, text in sidecars.get(kind, {}).items():
        _put(stem, suffix, text.encode())
    return path


WRITERS = {"dt1": dt1, "gpz": gpz, "dzt": dzt, "rd3": rd3, "segy": segy}
