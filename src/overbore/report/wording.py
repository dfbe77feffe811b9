"""The words and figures for a finding, the same in the report and in every export."""

from overbore.coding.code import clock
from overbore.findings import Finding, Testimony
from overbore.results.decisions import Assessment
from overbore.results.evidence import Gap

SENSOR_NAMES = {"camera": "Camera", "lidar": "LiDAR", "ultrasound": "Ultrasound", "radar": "Radar"}
STANDING_NAMES = {"act": "Needs action", "check": "To check", "feature": "Feature", "rejected": "Rejected"}
KIND_NAMES = {"joint_offset": "Displaced joint", "utility": "Pipe or cable", "lateral": "Connection"}
SIZE_NAMES = {
    "crack": "wide", "spalling": "deep", "deformation": "deep", "joint_offset": "offset", "wall_thinning": "lost",
}  # fmt: skip
UNITS = {"mm": " mm", "m": " m", "deg": "°", "pct": "%", "ns": " ns", "db": " dB", "s": " s"}


def kind(name: str) -> str:
    """`joint_offset` as a reader would say it."""
    return KIND_NAMES.get(name, name.replace("_", " ").capitalize())


def stretch(start_m: float | None, end_m: float | None) -> str:
    """A place or a stretch along a line or pipe."""
    if start_m is None or end_m is None:
        return ""
    if abs(end_m - start_m) < 0.1:
        return f"{(start_m + end_m) / 2:z.2f} m"
    return f"{min(start_m, end_m):z.2f} to {max(start_m, end_m):z.2f} m"


def timecode(seconds: float) -> str:
    """A time in a video."""
    minutes, second = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02d}:{second:02d}"


def hours(finding: Finding) -> str:
    """Where round the pipe a finding lies."""
    if (reach := clock(finding)) is None:
        return ""
    first, last = reach
    return f"{first} o'clock" if last is None else "all round" if first == last else f"{first} to {last} o'clock"


def depth(finding: Finding) -> str:
    """The depth of the roof, with its range."""
    if finding.depth_m is None:
        return ""
    if finding.depth_min_m is None or finding.depth_max_m is None:
        return f"{finding.depth_m:.2f} m deep"
    return f"{finding.depth_m:.2f} m deep ({finding.depth_min_m:.1f} to {finding.depth_max_m:.1f})"


def size(finding: Finding) -> str:
    """The measured size, or nothing."""
    return "" if finding.size_mm is None else f"{finding.size_mm:.1f} mm {SIZE_NAMES.get(finding.kind, '')}".strip()


def gap(unseen: Gap) -> str:
    """What was not seen, and why."""
    by = f" by {SENSOR_NAMES[unseen.sensor]}" if unseen.sensor else ""
    return f"not seen{by} ({unseen.reason.rstrip('.')})"


def coordinates(finding: Finding) -> str:
    """Latitude and longitude, with their uncertainty."""
    if finding.latitude is None or finding.longitude is None:
        return ""
    error = "accuracy not known" if finding.position_error_m is None else f"± {finding.position_error_m:.1f} m"
    return f"{finding.latitude:.7f}, {finding.longitude:.7f} (WGS 84, {error})"


def share(part: float) -> str:
    """A percentage that is never rounded to all or nothing."""
    percent = 100 * part
    return f"{percent:.2g}%" if percent < 10 else f"{percent:.0f}%" if part >= 1 else f"{min(percent, 99):.0f}%"


def measure(name: str, value: float) -> tuple[str, str]:
    """`joint_angle_deg` and its value, as a label and a figure with its unit."""
    stem, _, unit = name.rpartition("_")
    figure = f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return (kind(stem), figure + UNITS[unit]) if stem and unit in UNITS else (kind(name), figure)


def testimony(said: Testimony) -> str:
    """What one sensor said, how far it was trusted, and why."""
    trust = f"data quality {said.reliability:.2f}, ability to see this kind {said.observability:.2f}"
    verdict = "did not see this place" if said.score is None else f"score {said.score:.2f}, {trust}"
    return "; ".join(filter(None, (f"{SENSOR_NAMES[said.sensor]}: {verdict}", said.reason)))


def review(assessment: Assessment) -> str:
    """Who ruled on a finding and when, or that nobody has."""
    ruling = assessment.ruling
    lost = "; no longer reported by the method" if assessment.origin == "earlier" else ""
    if ruling is None:
        return f"Unreviewed{lost}"
    done = {"accept": "Accepted", "reject": "Rejected", "recode": "Recoded", "add": "Added"}[ruling.action]
    carried = " in an earlier survey" if ruling.carried_from else ""
    return f"{done} by {ruling.who}, {ruling.at:%Y-%m-%d}{carried}{lost}"
