"""ROC and precision-recall curves, with each method's operating point."""

from pathlib import Path

from matplotlib.figure import Figure

from overbore.evaluation.sheets import Series


def draw_curves(series: Series, path: Path) -> None:
    """One colour for each method, and one line for each of its runs."""
    figure = Figure(figsize=(11, 5.6), layout="constrained")
    roc, precision_recall = figure.subplots(1, 2)
    for index, (method, runs) in enumerate(series.items()):
        colour = f"C{index}"
        for number, run in enumerate(runs):
            if curves := run.outcome.curves:
                label = f"{method}: AUC {curves.auc:.3f}, AP {curves.average_precision:.3f}".replace("$", r"\$")
                label += " (first run)" if len(runs) > 1 else ""
                roc.plot(curves.far, curves.recall, color=colour, label=None if number else label)
                precision_recall.step(curves.recall, curves.precision, where="pre", color=colour)
                point = run.outcome.counts.metrics
                roc.plot(point["far"], point["recall"], "o", color=colour, markeredgecolor="black")
                precision_recall.plot(point["recall"], point["precision"], "o", color=colour, markeredgecolor="black")
    roc.plot([0, 1], [0, 1], ":", color="grey")
    roc.plot([], [], "o", color="white", markeredgecolor="black", label="the decision as made")
    roc.set(title="ROC", xlabel="False-alarm rate", ylabel="Recall")
    precision_recall.set(title="Precision and recall", xlabel="Recall", ylabel="Precision")
    for axes in (roc, precision_recall):
        axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
        axes.grid(alpha=0.3)
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    figure.savefig(path, dpi=110)
