"""Fit on each site's clean lines, scan its survey, and score the findings: the tables of docs/radar.md.

python benchmarks/radar_sites.py SHARED OUT [METHOD...]

A model that is already in OUT is used again, since the paper's takes minutes to train.
"""

import json
import subprocess
import sys
from pathlib import Path

from overbore import radar

SITES = {"simulated_sand": ((1, 3), 0.122), "simulated_loam": ((1, 3), 0.095), "planted_gravel": ((2, 6), 0.1)}


def main(shared: Path, out: Path, methods: list[str]) -> None:
    data = shared / "data/radar"

    def report(label: str, site: str, folder: str = "survey", **options) -> None:
        result = radar.scan(data / site / folder, out / f"{site}.{label}", **options)
        files = [result.path / "findings.csv", data / site / "truth.csv"]
        score = json.loads(
            subprocess.check_output([sys.executable, shared / "tools/score.py", *files, "--folder", folder])
        )
        figures = [
            f"found {score['found']} of {score['objects']}, false alarms {score['false_alarms']}",
            f"{score['found_with_review']} with {score['review_rows']} reviews",
            f"depth error {score['kinds']['tunnel']['median_error']}",
            f"velocity {next(iter(result.sources.values())).radar.velocity_m_ns}",
        ]
        if folder == "repeat":
            figures += [f"new on {f.source} at {f.centre_m:.1f} m" for f in result.findings if f.change == "new"]
        if folder == "crossing":
            figures += [f"{len(t.crossings)} crossings head {t.heading_deg}" for t in result.run.structures]
        print(f"{site:15} {label:26}", ", ".join(figures))

    for site, (depth, velocity) in SITES.items():
        for method in methods:
            model = out / f"{site}.{method}.model"
            if not model.exists():
                radar.fit(data / site / "clean", model, method=method, depth=depth, velocity=velocity)
            report(method, site, model=model)
            if method != "default":
                report(f"{method}-2-per-km", site, model=model, false_alarms_per_km=2)
                continue
            radar.fit(data / site / "clean", out / f"{site}.no-velocity.model", depth=depth)
            report("no-velocity", site, model=out / f"{site}.no-velocity.model")
            report("no-model", site, depth=depth, velocity=velocity)
            report("no-model-no-velocity", site, depth=depth)
            if (data / site / "repeat").exists():
                report("repeat", site, "repeat", model=model, previous=out / f"{site}.default")
            if (data / site / "crossing").exists():
                report("crossing", site, "crossing", model=model)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:3]), sys.argv[3:] or ["default", "band-energy", "isolation-forest", "paper"])
