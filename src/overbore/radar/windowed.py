"""The paper's pipeline, shared with its baselines: windows, a score for each, a threshold, and voting."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from overbore import progress
from overbore.arrays import Floats, Image
from overbore.errors import InputError, UsageError
from overbore.findings import Finding
from overbore.radar import site, thresholds
from overbore.radar.conditioning import Line, sec_gain
from overbore.radar.detection import Detection, Threshold, as_picture, runs
from overbore.radar.images import LOWER_HALF
from overbore.radar.models import Model, Velocity
from overbore.radar.options import DEFAULT_BAND_M, SIGMA_RULE, Options
from overbore.radar.scorers import Scorer, Trained
from overbore.radar.windows import SIZE, STEP, WHITE, Windows, cut
from overbore.voting import vote

HELD_OUT = 0.2  # Table I
MOST_WINDOWS = 20_000  # to train on
OVERLAPPING = SIZE // STEP  # windows to either side that share ground with one


@dataclass(frozen=True)
class WindowMethod:
    """A way to score windows, with what it must first learn from normal ones."""

    name: str
    scorer: Callable[[bytes], Scorer]
    train: Callable[[Image, Image, Options], Trained] | None = None

    def check(self, options: Options, model: Model | None) -> None:
        """Refuse a scan that the model cannot serve."""
        again = "Leave it out, or fit again with it."
        if not model:
            if self.train:
                problem = f"the method {self.name} must first learn normal ground"
                raise UsageError("--model", problem, f"Run `radar fit --method {self.name}` on clean data.")
        elif options.band_m not in (None, model.band):
            raise UsageError("--depth", f"the model's thresholds hold for {model.band[0]:g}:{model.band[1]:g}", again)
        elif model.site and options.velocity_m_ns and abs(options.velocity_m_ns / model.site.velocity.m_ns - 1) > 0.01:
            raise UsageError("--velocity", f"the model was fitted at {model.site.velocity.m_ns:.3f} m/ns", again)

    def learn(self, lines: Sequence[Line], options: Options, *, clean: bool) -> Model:
        """Fit to conditioned lines."""
        ground = site.describe(lines, options.velocity_m_ns)
        band_m = options.band_m or DEFAULT_BAND_M
        windows = [cut(line, band_m, ground.velocity.m_ns) for line in lines]
        model = self.learn_windows(windows, replace(options, band_m=band_m), clean=clean)
        return model.model_copy(update={"site": ground})

    def learn_windows(self, lines: Sequence[Windows], options: Options, *, clean: bool) -> Model:
        """Train on most of the lines, and take the thresholds from the others."""
        trained, held_out = Trained(), lines
        if self.train:
            training, held_out = split(lines, options.seed)
            trained = self.train(_stacked(training), _stacked(held_out), options)
        scores = [self._score(line, trained.weights) for line in held_out]
        return Model(
            method=self.name,
            clean=clean,
            band=options.band_m or LOWER_HALF,
            length_m=sum(len(line) * STEP * (line.pixel_m or 0) for line in held_out),
            peaks=tuple(peak for line in scores for peak in _peaks(line["score"]).tolist()),
            thresholds={
                column: thresholds.paper_rules(np.concatenate([line[column] for line in scores]))
                for column in scores[0]
            },
            losses=trained.losses,
            weights=trained.weights,
        )

    def detect(self, line: Line, model: Model, options: Options, velocity: Velocity) -> Detection:
        """Scan a conditioned line."""
        detection = self.detect_windows(cut(line, model.band, velocity.m_ns), model, options)
        return replace(detection, picture=as_picture(line.echoes * sec_gain(line, len(line.time_ns)), WHITE))

    def detect_windows(self, windows: Windows, model: Model, options: Options) -> Detection:
        """Flag windows, and make one finding of each unbroken run of them."""
        scores = self._score(windows, model.weights)
        threshold = _threshold(model, options)
        flagged = scores["score"] > threshold.value
        in_order = bool(windows.line) or len(set(windows.files)) < 2
        if options.vote and in_order:
            flagged = vote(flagged, *options.vote)
        spans = runs(flagged) if in_order else [(index, index) for index in np.flatnonzero(flagged).tolist()]
        named = {"file": windows.files, "line": [windows.line] * len(windows)} if windows.files else {}
        return Detection(
            findings=tuple(_finding(windows, first, last, scores["score"] - threshold.value) for first, last in spans),
            scores={"start_m": windows.start_m, "end_m": windows.end_m, "flagged": flagged, **scores, **named},
            position_m=(windows.start_m + windows.end_m) / 2,
            track=scores["score"],
            picture=(windows.picture - np.uint8(128)).view(np.int8).clip(-127),
            threshold=threshold,
        )

    def _score(self, windows: Windows, weights: bytes) -> dict[str, Floats]:
        score = _loaded(self.scorer, weights)
        batches = [score(batch, windows.band) for batch in progress.track(windows.batches(), windows.name)]
        return {column: np.concatenate([batch[column] for batch in batches]) for column in batches[0]}


def split(lines: Sequence[Windows], seed: int) -> tuple[list[Windows], list[Windows]]:
    """Training and held-out windows that share no ground: whole lines, or the ends of each when there are few."""
    if len(lines) >= 3:
        order = [lines[index] for index in np.random.default_rng(seed).permutation(len(lines))]
        count = max(1, round(HELD_OUT * len(lines)))
        return order[count:], order[:count]
    cuts = [(line, round((1 - HELD_OUT) * len(line))) for line in lines if len(line) > 2 * OVERLAPPING]
    if not cuts:
        raise InputError(lines[0].name, "it has too few windows to train on", "Give more or longer clean lines.")
    training = [replace(line, first=line.first[: at - OVERLAPPING]) for line, at in cuts]
    return training, [replace(line, first=line.first[at:]) for line, at in cuts]


@lru_cache(maxsize=1)
def _loaded(scorer: Callable[[bytes], Scorer], weights: bytes) -> Scorer:
    return scorer(weights)


def _stacked(lines: Sequence[Windows]) -> Image:
    stride = 1 + sum(map(len, lines)) // MOST_WINDOWS
    return np.concatenate([line.images(slice(None, None, stride)) for line in lines])


def _peaks(scores: Floats) -> Floats:
    """The scores that no overlapping window beats: one for each place."""
    around = np.lib.stride_tricks.sliding_window_view(np.pad(scores, OVERLAPPING, "edge"), 2 * OVERLAPPING + 1)
    return scores[scores == around.max(axis=1)]


def _threshold(model: Model, options: Options) -> Threshold:
    per_km = options.false_alarms_per_km or model.false_alarms_per_km
    if options.rule or not per_km:
        rule = options.rule or SIGMA_RULE
        windows = "held-out clean windows" if model.clean else "the survey's own windows"
        return Threshold(model.thresholds["score"][rule], f"{rule} of {windows}")
    if not model.length_m:
        raise UsageError("--false-alarms-per-km", "the model's images have no length", "Use --threshold instead.")
    tail = thresholds.fit_tail(np.array(model.peaks), model.length_m, per_km, clean=model.clean)
    return thresholds.for_rate(tail, model.length_m, per_km, clean=model.clean)


def _finding(windows: Windows, first: int, last: int, excess: Floats) -> Finding:
    files = dict.fromkeys(windows.files[first : last + 1 : max(1, last - first)])
    note = f"In {' to '.join(files)}." if files else ""
    if not windows.pixel_m:
        return Finding(kind="void", status="alarm", note=note)
    # A hyperbola's limbs flag windows far beyond the object, so the row is one window, at the heart of the run.
    start_m = float(np.average(windows.start_m[first : last + 1], weights=excess[first : last + 1].clip(1e-12)))
    end_m = start_m + SIZE * windows.pixel_m
    return Finding(kind="void", status="alarm", start_m=start_m, end_m=end_m, note=note)
