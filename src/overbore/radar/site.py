"""What every method needs to know of a site, and whether a line resembles it."""

from collections.abc import Sequence

import numpy as np

from overbore.radar import velocity
from overbore.radar.conditioning import SAMPLES_PER_PERIOD, Line
from overbore.radar.models import Site, Velocity

SAME_ANTENNA = 1.2  # the largest ratio of frequencies
ALIKE_DB = 6.0


def describe(lines: Sequence[Line], velocity_m_ns: float | None) -> Site:
    """The site that these lines of one antenna share."""
    amplitudes = np.full((len(lines), max(line.echoes.shape[1] for line in lines)), np.nan)
    for row, line in zip(amplitudes, lines, strict=True):
        row[: line.echoes.shape[1]] = line.amplitude
    return Site(
        frequency_mhz=lines[0].frequency_mhz,
        velocity=velocity.given(velocity_m_ns) if velocity_m_ns else velocity.estimate(lines),
        amplitude=tuple(np.nanmedian(amplitudes, axis=0).tolist()),
    )


def velocity_under(line: Line, site: Site, given_m_ns: float | None) -> Velocity:
    """The user's velocity, else the site's; but ground that differs from the site's is measured anew if it can be."""
    if given_m_ns:
        return velocity.given(given_m_ns)
    if site.velocity.source != velocity.GIVEN and differences(line, site):
        return velocity.from_hyperbolas([line]) or site.velocity
    return site.velocity


def same_antenna(first_mhz: float, second_mhz: float) -> bool:
    """Whether one model can serve both frequencies."""
    return 1 / SAME_ANTENNA < first_mhz / second_mhz < SAME_ANTENNA


def differences(line: Line, site: Site) -> tuple[str, ...]:
    """A sentence for the report if the line's echoes are not as strong as the model's."""
    shared = slice(2 * SAMPLES_PER_PERIOD, min(len(site.amplitude), line.echoes.shape[1], 10 * SAMPLES_PER_PERIOD))
    ratio = line.amplitude[shared] / site.amplitude[shared]
    if not ratio.size or abs(decibels := 20 * np.log10(np.median(ratio))) < ALIKE_DB:
        return ()
    return (
        f"Echoes here are much {'stronger' if decibels > 0 else 'weaker'} than in the model's ground, as in other soil "
        "or after rain. The velocity and the rate of false alarms may not hold: fit a model on ground like this.",
    )
