"""Fit on each site's clean lines, scan its survey, and score the findings: the tables of docs/radar.md.

python benchmarks/radar_sites.py $DATA/radar $TOOLS/score.py OUT [METHOD...]

A model that is already in OUT is used again, since the paper's takes minutes to train.
"""

import json
import subprocess
import sys
from pathlib import Path

from overbore import radar

SITES = {"simulated_sand": ((1, 3), 0.122), "simulated_loam": ((1, 3), 0.095), "planted_gravel": ((2, 6), 0.1)}


def main(data: Path, scorer: Path, out: Path, methods: list[str]) -> None:
    def report(label: str, site: str, folder: str = "survey", **options) -> None:
        result = radar.scan(data / site / folder, out / f"{site}.{label}", **options)
        command = [sys.executable, scorer, result.path / "findings.csv", data / site / "truth.csv", "--folder", folder]
        score = json.loads(subprocess.check_output(command))
        print(
            f"{site:15} {label:26} found {score['found']} of {score['objects']}, false alarms {score['false_alarms']},",
            f"with {score['review_rows']} reviews {score['found_with_review']},",
            f"depth error {score['kinds']['tunnel']['median_error']},",
            f"velocity {next(iter(result.sources.values())).radar.velocity_m_ns},",
            f"changes {[f.change for f in result.findings if f.firm and f.change]},",
            f"headings {[(t.heading_deg, len(t.crossings)) for t in result.run.structures]}",
        )

    for site, (depth, velocity) in SITES.items():
        for method in methods:
            model = out / f"{site}.{method}.model"
            if not model.exists():
                radar.fit(data / site / "clean", model, method=method, depth=depth, velocity=velocity)
            report(method, site, model=model)
            if method != "default":
                report(f"{method}-2-per-km", site, model=model, false_alarms_per_km=2)
                continue
            report("no-model", site, depth=depth, velocity=velocity)
            report("no-model-no-velocity", site, depth=depth)
            if (data / site / "repeat").exists():
                report("repeat", site, "repeat", model=model, previous=out / f"{site}.default")
            if (data / site / "crossing").exists():
                report("crossing", site, "crossing", model=model)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:4]), sys.argv[4:] or ["default", "band-energy", "isolation-forest", "paper"])
