"""ISYBAU XML 2013: one inspection for each pipe and direction, with stations from the manhole where it began."""

import datetime
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

from lxml import etree

import overbore
from overbore.coding import en13508
from overbore.coding.code import Code, clock
from overbore.errors import InputError
from overbore.exports.attributes import for_xml
from overbore.report import facts, wording
from overbore.report.digest import Digest, Row, Sheet
from overbore.results.evidence import PipeRun
from overbore.results.pipes import SLIVER_M, Leg

NAMESPACE = "http://www.ofd-hannover.la/Identifikation"
MATERIALS = {
    "concrete": "B", "reinforced_concrete": "SB", "hdpe": "PEHD", "pe": "PE", "pp": "PP", "pvc": "PVC", "clay": "STZ",
    "steel": "ST", "cast_iron": "GG", "ductile_iron": "GGG", "grp": "GFK", "brick": "MA",
}  # fmt: skip
STRETCH_M = 1.0  # anything longer is recorded at its start and at its end
ARRIVED_M = 1.0  # a run that ends this near the far manhole has reached it
MAX_STATION_M, MAX_NAME, MAX_CODE = 999.99, 30, 10  # the schema's
REMARK = Code(en13508.REMARK)
Element: TypeAlias = etree._Element


@dataclass(frozen=True)
class Observation:
    """One thing to record, at a place or over a stretch."""

    start_m: float
    end_m: float
    code: Code
    comment: str = ""
    clock: tuple[int, int | None] | None = None
    video_s: float | None = None


def write(survey: Digest, file: Path) -> None:
    """Write every pipe of a result folder."""
    today, names = str(datetime.date.today()), set[tuple[str, bool]]()
    inspections = [
        _inspection(sheet, legs, _free_name(sheet, legs[0].run, names))
        for sheet in survey.sheets
        for legs in (sheet.pipe.directions if sheet.pipe else ())
    ]
    if not inspections:
        raise InputError(survey.result.path, "it holds no pipe inspection", "Export it as gpkg, xlsx or pdf.")
    contents = _node("Zustandsdaten", Inspektion=1, Dichtheit=0, Film=0)
    collective = _node(
        "Kollektiv",
        Kennung="ZUS01",
        Kollektivart=2,
        Kollektiveigenschaft=[contents],
        Regelwerk=5,  # ISYBAU 2013
        Bearbeitungsstand=today,
    )
    order = _node(
        "Auftrag",
        Auftragsbezeichnung=survey.title[:60],
        Auftragskennung=1,
        Auftragsart=1,
        Kodiersystem=10 if survey.coder is en13508.encode else 6,  # EN 13508-2:2011 as in the examples, or another
        Systemname="overbore",
        Version=overbore.__version__[:10],
    )
    conditions = _node("Zustandsdatenkollektiv", Kennung="ZUS01", Auftraege=[order])
    conditions.extend(inspections)
    root = _node(
        "Identifikation",
        Version="2013-02",
        Admindaten=[_node("Liegenschaft", Liegenschaftsnummer="", Liegenschaftsbezeichnung=survey.title)],
        Datenkollektive=_node(
            "Datenkollektive",
            Datenstatus=2,  # survey data
            Erstellungsdatum=today,
            Kommentar=" ".join(survey.warnings) or None,
            Kennungen=[collective],
            Zustandsdatenkollektiv=conditions,
        ),
    )
    file.write_bytes(etree.tostring(root, xml_declaration=True, encoding="ISO-8859-1", pretty_print=True))


def _inspection(sheet: Sheet, legs: Sequence[Leg], name: str) -> Element:
    assert sheet.pipe
    header, first = sheet.pipe.header, legs[0]
    rows = [row for row in sheet.rows if any(row.leg is leg for leg in legs) and row.assessment.standing != "rejected"]
    driven_m = sum(leg.stretch_m[1] - leg.stretch_m[0] for leg in legs if leg.stretch_m)
    observations = [*filter(None, map(_observed, rows)), *_unseen(legs)]
    records = (
        list(_records(sheet.name, [*_begun(legs), *observations, *_ended(sheet, legs)])) if first.stretch_m else []
    )
    remarks = [f"Pipe {sheet.name}." if name != sheet.name else "", *sheet.notes]
    remarks.append(f"Wall inspected: {facts.seen(sheet)}.")
    remarks += [wording.sentence(str(gap)) for gap in sheet.unseen if not (gap.span and first.stretch_m)]
    unplaced = (row for row in rows if row.finding.centre_m is None)
    remarks += [f"No distance: {row.code or ''} at {row.where}, {_comment(row)}." for row in unplaced]
    diameter_mm = header.diameter_mm and round(header.diameter_mm)
    basics = _node(
        "RGrunddaten",
        KnotenZulauf=(header.from_manhole or "")[:MAX_NAME],
        KnotenZulaufTyp=0,
        KnotenAblauf=(header.to_manhole or "")[:MAX_NAME],
        KnotenAblaufTyp=0,
        Profilhoehe=diameter_mm,
        Profilbreite=diameter_mm,
        Profilart=0 if diameter_mm else None,
        Material=MATERIALS.get((header.material or "").casefold().replace(" ", "_")),
    )
    pipe = _node(
        "Rohrleitung",
        Rohrleitungstyp=0,
        Inspektionsrichtung="U" if header.reversed != (first.mirror_m is not None) else "O",
        Inspektionslaenge=f"{min(driven_m, MAX_STATION_M):.2f}" if first.stretch_m else None,
        ArtVideoreferenz=1 if any(one.video_s is not None for one in observations) else 4,
        RGrunddaten=basics if header.from_manhole and header.to_manhole else None,
        Inspektionsdaten=records or None,
    )
    optical = _node(
        "OptischeInspektion",
        Auftragskennung=1,
        Inspektionsdatum=first.source.recorded,
        Inspektionsverfahren=0 if "camera" in first.run.coverage else 3,
        NameUntersucher=first.run.operator and first.run.operator[:40],
        Bemerkung=" ".join(remarks),
        Rohrleitung=pipe,
    )
    street = _node("Lage", Strassenname=header.street[:40]) if header.street else None
    return _node(
        "InspizierteAbwassertechnischeAnlage",
        Objektbezeichnung=name,
        Anlagentyp=1,
        Lage=street,
        OptischeInspektion=optical,
    )


def _observed(row: Row) -> Observation | None:
    """A finding as its own run saw it. One that is only suspected is a remark, so that no client grades it."""
    finding, standing = row.assessment.finding, row.assessment.standing
    if finding.start_m is None or finding.end_m is None or (standing == "feature" and row.code is None):
        return None
    code = REMARK if standing == "check" or row.code is None else row.code
    return Observation(finding.start_m, finding.end_m, code, _comment(row), clock(finding), finding.video_s)


def _comment(row: Row) -> str:
    one = row.assessment
    what = " ".join(filter(None, (wording.kind(one.finding.kind), wording.size(one.finding))))
    doubt = f"suspected, not confirmed ({row.code or 'no code'})" if one.standing == "check" else ""
    return "; ".join(filter(None, (f"{one.finding.id} {what}", doubt, wording.review(one), one.code, *one.comments)))


def _unseen(legs: Sequence[Leg]) -> Iterator[Observation]:
    reached_m = 0.0
    for leg in legs:
        if leg.run.start_m is not None and leg.run.start_m - reached_m > SLIVER_M:
            yield Observation(reached_m, leg.run.start_m, REMARK, "not inspected")
        reached_m = max(reached_m, leg.run.end_m or 0.0)
        for gap in leg.source.gaps:
            if gap.start_m is not None and gap.end_m is not None:
                yield Observation(gap.start_m, gap.end_m, REMARK, wording.gap(gap), video_s=gap.start_s)


def _begun(legs: Sequence[Leg]) -> list[Observation]:
    start_m = min(0.0, *(leg.run.start_m or 0.0 for leg in legs))
    return [Observation(start_m, start_m, Code("BCD", "XP"))]


def _ended(sheet: Sheet, legs: Sequence[Leg]) -> list[Observation]:
    assert sheet.pipe
    length_m, end_m = sheet.pipe.header.length_m, max(leg.run.end_m or 0.0 for leg in legs)
    if sheet.pipe.broken or (length_m is not None and length_m - end_m > ARRIVED_M):
        left = "; ".join(str(gap) for gap in sheet.unseen if gap.undriven)
        return [Observation(end_m, end_m, Code("BDC", "Y", "Y"), f"Survey ends short of the manhole. {left}")]
    doubt = "End of the recording. The pipe's length was not given, so the rest of it may not have been inspected."
    return [Observation(end_m, end_m, Code("BCE", "XP"), doubt if length_m is None else "")]


def _records(pipe: str, observations: Sequence[Observation]) -> Iterator[Element]:
    """The `RZustand` elements in order of station, with the first observation first and the last one last."""
    marks: list[tuple[float, Observation, str | None, int | None]] = []
    stretches = 0
    for one in observations:
        if one.end_m - one.start_m > STRETCH_M + 1e-6:
            marks += [(one.start_m, one, "A", stretches % 99 + 1), (one.end_m, one, "B", stretches % 99 + 1)]
            stretches += 1
        else:
            marks.append(((one.start_m + one.end_m) / 2, one, None, None))
    stations = [mark[0] for mark in marks]
    marks = [(min(stations), *marks[0][1:]), *sorted(marks[1:-1], key=lambda m: m[0]), (max(stations), *marks[-1][1:])]
    for station_m, one, stretch, number in marks:
        code = one.code
        if abs(station_m) > MAX_STATION_M:
            raise InputError(pipe, "it is longer than ISYBAU's 999.99 m", "Export it in another format.")
        if any(len(part or "") > MAX_CODE for part in (code.main, code.first, code.second)):
            raise InputError(pipe, f"the code {code} is too long for ISYBAU", f"Keep to {MAX_CODE} characters.")
        timed = one.video_s is not None and stretch != "B"
        yield _node(
            "RZustand",
            Station=f"{station_m:z.2f}",
            Timecode=_timecode(one.video_s or 0.0) if timed else None,
            Parameter=None if timed else "",  # the schema wants some reference to the video, and 0 would be a wrong one
            InspektionsKode=code.main,
            Charakterisierung1=code.first,
            Charakterisierung2=code.second,
            Verbindung=1 if code.main == "BAJ" else None,
            Quantifizierung1Numerisch=None if code.quantity is None else f"{code.quantity:.2f}",
            Streckenschaden=stretch,
            StreckenschadenLfdNr=number,
            PositionVon=one.clock and f"{one.clock[0]:02d}",
            PositionBis=one.clock and f"{one.clock[1] or 0:02d}",
            Kommentar=one.comment or None,
        )


def _timecode(video_s: float) -> str:
    """Hours, minutes, seconds and frames at 25 a second."""
    return f"{wording.timecode(video_s).replace(':', '').zfill(6)}{int(video_s % 1 * 25):02d}"


def _free_name(sheet: Sheet, run: PipeRun, taken: set[tuple[str, bool]]) -> str:
    """The schema allows one inspection for each name and direction."""
    assert sheet.pipe
    start = run.to_manhole if run.reversed else run.from_manhole
    upstream = start != sheet.pipe.header.from_manhole if start else run.reversed
    name, count = " ".join(sheet.pipe.name.split())[:MAX_NAME].strip(), 1
    while (name, upstream) in taken:
        count += 1
        name = f"{' '.join(sheet.pipe.name.split())[: MAX_NAME - 5]}~{count}"
    taken.add((name, upstream))
    return name


def _node(tag: str, **children: object) -> Element:
    """An element with a child for each keyword that is not None: an element, a list of elements, or its text."""
    element = etree.Element(f"{{{NAMESPACE}}}{tag}", nsmap={None: NAMESPACE})
    for name, value in children.items():
        if etree.iselement(value):
            element.append(value)
        elif isinstance(value, list):
            etree.SubElement(element, f"{{{NAMESPACE}}}{name}").extend(value)
        elif value is not None:
            etree.SubElement(element, f"{{{NAMESPACE}}}{name}").text = " ".join(for_xml(str(value)).split())
    return element
