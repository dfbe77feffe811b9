"""The words and figures for a finding, the same in the report and in every export."""

from overbore.coding.code import clock
from overbore.findings import Finding
from overbore.results.decisions import Assessment
from overbore.results.evidence import Gap, Structure

SENSOR_NAMES = {"camera": "Camera", "lidar": "LiDAR", "ultrasound": "Ultrasound", "radar": "Radar"}
SENSOR_NOUNS = {"camera": "camera", "lidar": "LiDAR", "ultrasound": "ultrasound probe"}
STANDING_NAMES = {"act": "Needs action", "check": "To check", "feature": "Feature", "rejected": "Rejected"}
KIND_NAMES = {"joint_offset": "Displaced joint", "utility": "Pipe or cable", "lateral": "Connection"}
SIZE_NAMES = {
    "crack": "wide", "spalling": "deep", "deformation": "deep", "joint_offset": "offset", "wall_thinning": "lost",
    "deposit": "deep", "obstacle": "high", "intrusion": "inward",
}  # fmt: skip
UNITS = {"mm": " mm", "m": " m", "deg": "°", "pct": "%", "ns": " ns", "db": " dB", "s": " s", "cm2": " cm²"}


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
    return f"{finding.depth_m:.2f} m deep ({finding.depth_min_m:.1f} to {finding.depth_max_m:.1f} m)"


def size(finding: Finding) -> str:
    """The measured size, with its error where that is known, or nothing."""
    if finding.size_mm is None:
        return f"{finding.measures['width_m']:.1f} m wide" if "width_m" in finding.measures else ""
    error_mm = finding.measures.get("size_error_mm")
    error = "" if error_mm is None else f" ± {max(error_mm, 0.1):.1f}"
    return f"{finding.size_mm:.1f}{error} mm {SIZE_NAMES.get(finding.kind, '')}".strip()


def across(finding: Finding) -> str:
    """The clock position or the depth."""
    return hours(finding) or depth(finding)


def gap(unseen: Gap) -> str:
    """What was not seen, and why."""
    reason = unseen.reason.rstrip(".")
    by = f" by the {SENSOR_NOUNS[unseen.sensor]}" if unseen.sensor else ""
    return reason if reason.startswith("not seen") else f"not seen{by} ({reason})"


def tunnel(structure: Structure) -> str:
    """A mapped tunnel, without its id."""
    deep = "" if structure.depth_m is None else f", about {structure.depth_m:.1f} m deep"
    return f"crosses {len(structure.crossings)} lines, heading {structure.heading_deg:.0f}° east of north{deep}"


def sentence(words: str) -> str:
    """A phrase with a capital and a full stop."""
    return f"{words[0].upper()}{words[1:].rstrip('.')}." if words else ""


def coordinates(finding: Finding) -> str:
    """Latitude and longitude."""
    known = finding.latitude is not None and finding.longitude is not None
    return f"{finding.latitude:.7f}, {finding.longitude:.7f}" if known else ""


def accuracy(finding: Finding) -> str:
    """How far off its position may be. Coordinates are never given without it."""
    if finding.position_error_m is None:
        return "not known" if coordinates(finding) else ""
    return f"± {max(finding.position_error_m, 0.1):.1f} m"


def share(part: float) -> str:
    """A percentage that is never rounded to all or nothing."""
    percent = 100 * part
    return f"{percent:.2g}%" if percent < 10 else f"{percent:.0f}%" if part >= 1 else f"{min(percent, 99):.0f}%"


def measure(name: str, value: float) -> tuple[str, str]:
    """`joint_angle_deg` and its value, as a label and a figure with its unit."""
    stem, _, unit = name.rpartition("_")
    figure = f"{value:.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return (kind(stem), figure + UNITS[unit]) if stem and unit in UNITS else (kind(name), figure)


def review(assessment: Assessment) -> str:
    """Who ruled on a finding and when, or that nobody has."""
    ruling = assessment.ruling
    lost = "; no longer reported by the method" if assessment.origin == "earlier" else ""
    if ruling is None:
        return f"Unreviewed{lost}"
    done = {"accept": "Accepted", "reject": "Rejected", "recode": "Recoded", "add": "Added"}[ruling.action]
    carried = " in an earlier survey" if ruling.carried_from else ""
    return f"{done} by {ruling.who}, {ruling.at:%Y-%m-%d}{carried}{lost}"
