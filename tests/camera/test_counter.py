"""The on-screen counter, in one picture and through a video."""

import csv

import numpy as np
import pytest
from camera.filming import lettered, picture

from overbore.pipe.camera.counter import read_counter
from overbore.pipe.camera.odometer import believable
from overbore.pipe.camera.stills import read_picture


@pytest.mark.parametrize(
    ("text", "corner", "outline", "metres"),
    [
        ("123.4 ft", (20, 380), False, 37.612),
        ("12.75 m", (500, 30), True, 12.75),
        ("+007,30m", (490, 380), True, 7.3),
        ("Dist: 41.2 m", (20, 30), False, 41.2),
        ("12/03/2026 14:05", (20, 30), True, None),
        ("Dia 300 mm", (20, 30), True, None),
        ("Length 52.0 m", (20, 380), False, None),
    ],
)
def test_a_counter_is_read_wherever_it_sits_and_other_numbers_are_not(text, corner, outline, metres):
    assert read_counter(lettered(picture(0.0), text, corner, outline)) == pytest.approx(metres, abs=0.001)


def test_real_counters(shared):
    with (shared / "data/cctv/counters.csv").open() as file:
        rows = list(csv.DictReader(file))
    read = [(read_counter(read_picture(shared / "data/cctv/images/val" / row["image"])), row) for row in rows]
    errors_m = [abs(metres - float(row["counter_ft"]) * 0.3048) for metres, row in read if metres is not None]
    assert len(errors_m) >= 26
    assert max(errors_m) <= 0.3


def test_misreads_are_dropped_and_the_pull_back_is_kept():
    distance_m = np.concatenate([np.arange(0, 10, 0.2), np.full(20, 10.0), np.arange(10, 0, -0.8)])
    wrong = [7, 20, 21, *range(55, 67)]
    distance_m[wrong] = [14, 4.9, 42, *[70] * 12]  # a lost point, a wrong digit, and one that stands with the crawler
    kept = believable(np.arange(len(distance_m), dtype=float), distance_m)
    assert not kept[wrong].any()
    assert kept.sum() >= len(kept) - len(wrong) - 3
    assert kept[-5:].all()
