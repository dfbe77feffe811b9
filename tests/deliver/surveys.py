"""Small result folders with known contents, written the way that jobs write them."""

import datetime

import numpy as np
from pyproj import Geod

from overbore import batch
from overbore.errors import InputError, NothingRecorded
from overbore.findings import Finding, Photo, Plot
from overbore.findings import Testimony as Said
from overbore.results import decisions
from overbore.results.decisions import assess
from overbore.results.evidence import (
    Gap,
    LineTrack,
    PipeRun,
    PipeTrack,
    Radargram,
    RadarLine,
    Source,
    Still,
    WallTile,
)

ORIGIN = (52.5, 13.4)  # latitude and longitude of the first manhole; the pipe runs due east from it
SCRIPT = "</script><script>window.hacked=1</script><img src=x onerror=window.hacked=1>"
DAY = datetime.date(2026, 5, 4)


def ground(east_m, north_m):
    """Latitude and longitude of a point near the origin."""
    heading, distance = np.degrees(np.arctan2(east_m, north_m)), np.hypot(east_m, north_m)
    longitude, latitude, _ = Geod(ellps="WGS84").fwd(*np.broadcast_arrays(*ORIGIN[::-1], heading, distance))
    return latitude, longitude


def defect(kind, centre_m, angle_deg=None, status="confirmed", length_m=0.2, **more):
    more = {"span_deg": None if angle_deg is None else 20, "confidence": 0.9} | more
    ends = {"start_m": centre_m - length_m / 2, "end_m": centre_m + length_m / 2}
    return Finding(kind=kind, status=status, angle_deg=angle_deg, **ends, **more)


def void(centre_m, depth_m=1.5, status="alarm", kind="void", **more):
    depths = {"depth_m": depth_m, "depth_min_m": depth_m - 0.2, "depth_max_m": depth_m + 0.2}
    return defect(kind, centre_m, None, status, 1.2, **depths, **more)


def frame(shade=0):
    y, x = np.mgrid[-1:1:180j, -1.3:1.3:240j]
    return (np.clip(np.hypot(x, y), 0, 1)[..., None] * [120 + 20 * shade, 150, 170]).astype(np.uint8)


def pipe_run(findings, end_m=12.0, gaps=(), notes=(), sensors=True, **header):
    """The work of a crawler run. The wall is red from 12 to 3 o'clock in its first two metres, and grey elsewhere."""

    def work(evidence):
        for index, start_m in enumerate(np.arange(0, end_m, 2.0) if sensors else ()):
            picture = np.full((72, 100, 3), 150, np.uint8)
            picture[:18] = (30, 30, 220) if index == 0 else 150
            seen = np.ones((36, 40), bool)
            seen[15:21] = False
            residual = np.where(seen, np.random.default_rng(index).normal(0, 1, seen.shape), np.nan)
            evidence.write_wall(index, WallTile(start_m, start_m + 2, picture, residual, np.ones((4, 4), bool), seen))
        if sensors:
            along = np.arange(0, end_m, 0.1)
            thickness = np.where(along % 6 < 5, 30 + np.sin(along) / 3, np.nan)
            evidence.write_arrays("track", PipeTrack(along, None, 1 + np.cos(along) / 2, None, thickness))
        circle = np.linspace(0, 2 * np.pi, 60)
        x, y = tuple(300 * np.sin(circle)), tuple(300 * np.cos(circle))
        section = Plot(title="Cross-section", x_label="mm", y_label="mm", x=x, y=y, section=True)
        said = Said(sensor="camera", score=0.9, reliability=0.8, reason="seen from 3 places")
        shown = {"plots": (section,), "testimony": (said, Said(sensor="ultrasound", score=None))}
        dressed = [
            finding.model_copy(
                update=shown | {"photo": Photo(file=evidence.write_photo(str(i), frame()), box=(0.5, 0.2, 0.9, 0.4))}
            )
            if finding.status != "feature"
            else finding
            for i, finding in enumerate(findings)
        ]
        coverage = {"camera": 0.97, "lidar": 0.83, "ultrasound": 0.012} if sensors else {"camera": 0.96}
        run = PipeRun(**{"start_m": 0.0, "end_m": end_m, "coverage": coverage} | header)
        return Source(name="", method="default", recorded=DAY, findings=dressed, gaps=gaps, notes=notes, pipe=run)

    return work


def radar_line(findings, length_m=40.0, north_m=None, gaps=(), notes=()):
    """The work of a radar line, which with `north_m` is walked due east at that distance from the pipe."""

    def work(evidence):
        along = np.arange(0, length_m, 0.05)
        time_ns = np.arange(160) * 0.5
        amplitudes = np.random.default_rng(0).integers(-12, 12, (160, len(along)), np.int8)
        score, placed = np.full(len(along), 1.0), []
        for finding in findings:
            near = np.abs(along - finding.centre_m) < 2
            delay = time_ns[:, None] - np.hypot(along[near] - finding.centre_m, finding.depth_m) / 0.05
            amplitudes[:, near] += (100 * np.cos(delay) * np.exp(-((delay / 4) ** 2))).astype(np.int8)
            score[near] += 6 * np.exp(-((along[near] - finding.centre_m) ** 2))
            if north_m is not None:
                latitude, longitude = map(float, ground(finding.centre_m, north_m))
                finding = finding.model_copy(
                    update={"latitude": latitude, "longitude": longitude, "position_error_m": 0.4}
                )
            placed.append(finding)
        evidence.write_arrays("radargram", Radargram(amplitudes, amplitudes, 0.05, 0.5, time_ns * 0.05))
        fixes = (None, None) if north_m is None else ground(along, north_m)
        evidence.write_arrays("track", LineTrack(along, score, 3.3 + np.sin(along / 6) / 2, *fixes))
        figures = {"velocity_m_ns": 0.1, "band_m": (1, 3), "threshold": 4, "seen_depth_m": 3.3, "seen_share": 0.8}
        line = RadarLine(length_m=length_m, frequency_mhz=250, velocity_source="given", **figures)
        return Source(name="", method="default", recorded=DAY, findings=placed, gaps=gaps, notes=notes, radar=line)

    return work


def stills(boxes):
    """The work of `pipe detect`, with the boxes of the cracks in each image."""

    def work(evidence):
        listed, findings = [], []
        for i, (image, cracks) in enumerate(boxes.items()):
            file = evidence.write_photo(str(i), frame(i + 1))
            listed.append(Still(image=image, photo=file, reliability=0.7))
            findings += [Finding(kind="crack", status="review", photo=Photo(file=file, box=box)) for box in cracks]
        return Source(name="", method="default", findings=findings, stills=listed)

    return work


def write(out, works, recording="May", refused=(), **settings):
    """Run a job. Other `settings` make it a rerun; another `recording` makes it another survey."""
    out.parent.mkdir(parents=True, exist_ok=True)
    raw = out.parent / f"{recording}.raw"
    raw.write_text(recording)
    return batch.run([batch.Task(name, [raw], work) for name, work in works.items()], out, settings, refused=refused)


def day(out):
    """A blocked pipe surveyed from both ends, a video without distance, two radar lines, stills and two bad inputs."""
    header = {"from_manhole": "MH1", "to_manhole": "MH2", "pipe_id": "P-17", "diameter_mm": 600, "wall_mm": 30}
    header |= {"length_m": 30, "material": "concrete", "street": "Große Straße", "location": "trunk_road"}
    near = [
        defect("crack", 3.0, 90, length_m=1.0, note=SCRIPT),
        defect("joint", 5.0, status="feature", length_m=0.05),
        defect("joint_offset", 10.0, 0, size_mm=40, length_m=0.05),
        defect("spalling", 7.0, 300, "review", size_mm=6),
    ]
    far = [defect("deformation", 4.0, 30, size_mm=48), defect("wall_thinning", 6.0, 180, size_mm=4.5)]
    water = Gap(reason="under water", start_m=8, end_m=9, sensor="lidar")
    video = [Finding(kind="obstacle", status="confirmed", video_s=75.0)]
    dark = Gap(reason="dark", start_s=10, end_s=20)
    clay = Gap(reason="the ground absorbs the signal", start_m=23, end_m=33)
    works = {
        "down": pipe_run(near, gaps=[water], notes=["The IMU was missing."], **header),
        "up": pipe_run(far, 8.0, reversed=True, **header),
        "=1+1": pipe_run(video, None, [dark], sensors=False, start_m=None, duration_s=120),
        "Линия 1": radar_line([void(10.5), void(20, 0.8, "feature", "utility")], north_m=1.5, gaps=[clay]),
        "line 2": radar_line([void(35, 1.1), void(15, 2.2, "review")], north_m=-6, notes=[SCRIPT]),
        "frames": stills({"a.jpg": [(0.1, 0.1, 0.3, 0.5)], "b.jpg": [(0.5, 0.5, 0.9, 0.7)], "c.jpg": []}),
    }
    refused = [InputError("cut.bag", "it is cut off", "Copy it again."), NothingRecorded("empty.dt1", "no traces", "")]
    return write(out, works, refused=refused)


def standings(result, source=None):
    """Each finding's kind, centre and standing, as the decisions leave them."""
    assessed = [one for name, ones in assess(result).items() for one in ones if source in (None, name)]
    return [(one.finding.kind, round(one.finding.centre_m, 2), one.standing) for one in assessed]


def decide(result, source, index, action, **said):
    """Ana's decision on a source's finding."""
    return decisions.decide(result, assess(result)[source][index].key, action, "Ana", **said)
