"""Result folders with made-up findings and scores."""

import numpy as np

from overbore.findings import Finding
from overbore.results import writing
from overbore.results.evidence import PipeRun, RadarLine, Source

PIPE, LINE = PipeRun(start_m=0, end_m=10), RadarLine(length_m=50)


def finding(start_m, end_m, angle_deg=None, kind="crack", status="confirmed", **more):
    return Finding(kind=kind, status=status, start_m=start_m, end_m=end_m, angle_deg=angle_deg, **more)


def store(path, sources, about=PIPE, method="default", settings=None):
    """`sources` gives each name its findings and the columns of its scores; by default, the findings' own."""
    with writing.claim(path) as result:
        entries = []
        for name, (findings, scores) in sources.items():
            survey = {"pipe" if isinstance(about, PipeRun) else "radar": about}
            source = Source(name=name, method=method, findings=findings, settings=settings or {}, **survey)
            with writing.drafting(path) as draft:
                draft.write_scores(scores or _scores_of(findings))
                writing.keep(path, draft, source)
            entries.append(writing.entry(source))
        writing.write_findings(
            writing.publish(path, result.run.model_copy(update={"sources": tuple(entries), "complete": True}))
        )
    return path


def _scores_of(findings):
    columns = {
        name: np.array([getattr(f, name) for f in findings], float) for name in ("start_m", "end_m", "angle_deg")
    }
    flagged = [f.firm for f in findings]
    return columns | {"kind": [f.kind for f in findings], "score": np.where(flagged, 0.9, 0.4), "flagged": flagged}


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path
