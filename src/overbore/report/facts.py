"""The labelled facts at the head of a sheet and beside a finding. What is unknown is left out, or said to be."""

from overbore.findings import SENSORS
from overbore.report import wording
from overbore.report.digest import Digest, Row, Sheet
from overbore.results.evidence import RadarLine
from overbore.results.pipes import Pipe

Facts = list[tuple[str, str]]


def of_survey(survey: Digest) -> Facts:
    """The totals of a whole folder."""
    rows, run = survey.rows, survey.result.run
    standings = [row.assessment.standing for row in rows]
    surveyed = {
        "Pipes": [sheet for sheet in survey.sheets if sheet.pipe],
        "Radar lines": [sheet for sheet in survey.sheets if sheet.sources[0].radar],
    }
    return [
        ("Folder", survey.title),
        ("Processed", f"{run.written:%Y-%m-%d}"),
        *((name, f"{len(of)} ({sum(one.surveyed_m for one in of):.0f} m)") for name, of in surveyed.items() if of),
        ("Need action", str(standings.count("act"))),
        ("To check", str(standings.count("check"))),
        ("Unreviewed", str(sum(row.awaits_review for row in rows))),
        ("Rejected", str(standings.count("rejected"))),
        ("Parts not seen", str(sum(len(sheet.unseen) for sheet in survey.sheets))),
        ("Inputs without result", str(len(run.failed) + len(run.skipped)) if run.complete else "job not finished"),
    ]


def of_sheet(sheet: Sheet) -> Facts:
    """The header of a pipe, line or set of stills."""
    first = sheet.sources[0]
    facts = _of_pipe(sheet.pipe, sheet.surveyed_m) if sheet.pipe else _of_line(first.radar) if first.radar else []
    if first.stills is not None:
        facts.append(("Images", str(len(first.stills))))
    facts += [
        ("Date", ", ".join(dict.fromkeys(str(source.recorded) for source in sheet.sources if source.recorded))),
        ("Recording", ", ".join(source.name for source in sheet.sources) if sheet.pipe else ""),
        ("Method", ", ".join(dict.fromkeys(source.method for source in sheet.sources))),
        ("CJJ 181", grade(sheet)),
    ]
    return _known(facts)


def of_row(row: Row) -> Facts:
    """All that is known of one finding."""
    finding = row.finding
    recoded = finding.kind != row.assessment.seen.kind
    in_size = ("width_m",) if finding.size_mm is None else ("size_error_mm", "offset_mm")
    facts = [
        ("Position", row.where),
        ("Clock", wording.hours(finding)),
        ("Roof", wording.depth(finding)),
        ("Size", wording.size(finding)),
        ("Code", coded(row)),
        ("Reviewer's code", row.assessment.code or ""),
        ("Method said", wording.kind(row.assessment.seen.kind) if recoded else ""),
        ("Since last survey", finding.change or ""),
        ("Lat, lon (WGS 84)", wording.coordinates(finding)),
        ("Accuracy", wording.accuracy(finding)),
        ("Part of tunnel", finding.structure or ""),
        ("In video", "" if finding.video_s is None else wording.timecode(finding.video_s)),
        *(wording.measure(name, value) for name, value in finding.measures.items() if name not in in_size),
    ]
    if row.leg and row.leg.mirror_m is not None:
        facts.append(("Seen", "from the far end, so photos and sections look the other way"))
    for name in ("confidence", "uncertainty", "conflict"):
        facts.append((name.capitalize(), "" if getattr(finding, name) is None else f"{getattr(finding, name):.2f}"))
    return _known(facts)


def coded(row: Row) -> str:
    """The code, with its quantity."""
    code = row.code
    if code is None or code.quantity is None:
        return str(code or "")
    return f"{code}, {round(code.quantity, 1):g}{' mm' if code.unit == 'mm' else code.unit}"


def coverage(sheet: Sheet) -> Facts:
    """What each sensor saw. One that was not fitted is named too, since what only it can see was not looked for."""
    facts = []
    for sensor in SENSORS if sheet.pipe else sheet.coverage:
        share = sheet.coverage.get(sensor)
        missing = "not measured" if sensor in sheet.coverage else "not used"
        facts.append((wording.SENSOR_NAMES[sensor], missing if share is None else wording.share(share)))
    return facts


def limits(sheet: Sheet) -> str:
    """What a sheet says nothing about even where it has no gaps."""
    if sheet.pipe:
        unused = [wording.SENSOR_NOUNS[sensor] for sensor in SENSORS if sensor not in sheet.coverage]
        return f"No {' or '.join(unused)} was used." if unused else ""
    if not (line := sheet.sources[0].radar):
        return "Only what the images show was inspected."
    searched = "Only {:.1f} to {:.1f} m deep was searched. ".format(*line.band_m) if line.band_m else ""
    if line.seen_depth_m is None:
        return f"{searched}How deep the radar saw was not measured."
    return f"{searched}The radar typically saw to {line.seen_depth_m:.1f} m."


def seen(sheet: Sheet) -> str:
    """Each sensor's share, in one line."""
    return ", ".join(" ".join(fact) for fact in coverage(sheet))


def grade(sheet: Sheet) -> str:
    """The structural grade and repair index."""
    if not (grading := sheet.grading):
        return ""
    if not (sheet.settled or grading.defect_factor):
        return "not final: no structural defect confirmed in what was seen"
    worse, more = ("", "") if sheet.settled else (" or worse", " or more")
    return f"grade {grading.grade}{worse}, repair index {grading.repair_index:.2f} ({grading.repair_grade}){more}"


def _of_pipe(pipe: Pipe, driven_m: float) -> Facts:
    run = pipe.header
    start = pipe.manholes[0]
    direction = f"from {start}" if start else "in reverse" if run.reversed else ""
    material = run.material or "not given"
    return [
        ("Pipe", run.pipe_id or ""),
        ("From manhole", run.from_manhole or "not given"),
        ("To manhole", run.to_manhole or "not given"),
        ("Driven", "from both ends" if pipe.legs[-1].mirror_m is not None else direction),
        ("Street", run.street or ""),
        ("Material", material.upper() if material in ("hdpe", "pe", "pp", "pvc", "grp") else material),
        ("Diameter", _figure(run.diameter_mm, ".0f", "mm") or "not known"),
        ("Measured diameter", _figure(run.measured_diameter_mm, ".0f", "mm")),
        ("Wall", _figure(run.wall_mm, "g", "mm")),
        ("Length", _figure(run.length_m, ".2f", "m") or "not given"),
        ("Surveyed", f"{driven_m:.2f} m" if pipe.extent_m else "no distance was recorded"),
        ("Distance from", run.distance_source),
        ("Operator", run.operator or ""),
    ]


def _of_line(line: RadarLine) -> Facts:
    velocity = _figure(line.velocity_m_ns, ".3f", "m/ns")
    if line.velocity_range_m_ns:
        velocity += " ({:.3f} to {:.3f})".format(*line.velocity_range_m_ns)
    return [
        ("Length", _figure(line.length_m, ".1f", "m") or "no scale"),
        ("Antenna", _figure(line.frequency_mhz, "g", "MHz")),
        ("Depths searched", "{:.1f} to {:.1f} m".format(*line.band_m) if line.band_m else ""),
        ("Typically seen to", _figure(line.seen_depth_m, ".1f", "m") or "not measured"),
        ("Velocity", ", ".join(filter(None, (velocity, line.velocity_source)))),
        ("Threshold", _figure(line.threshold, ".3g", line.threshold_source and f"({line.threshold_source})")),
    ]


def _figure(value: float | None, form: str, unit: str) -> str:
    return "" if value is None else f"{value:{form}} {unit}".strip()


def _known(facts: Facts) -> Facts:
    return [(label, value) for label, value in facts if value]
