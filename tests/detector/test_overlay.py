import numpy as np
import pytest
from detector.drawn import bore, lettered

from overbore.pipe.camera.detector import Detector
from overbore.pipe.camera.text import text_mask, without_text


@pytest.mark.parametrize("banner", [False, True])
@pytest.mark.parametrize(("rows", "columns"), [(480, 640), (1080, 1920)])
def test_text_is_painted_out_and_the_wall_is_kept(rows, columns, banner):
    wall = bore(rows, columns)
    drawn, changed = lettered(wall, "CL Crack Longitudinal 12.4 m", (columns // 10, rows // 8), banner)
    mask = text_mask(drawn)
    assert mask[changed].mean() > 0.99
    assert mask.mean() < 0.08
    assert np.percentile(np.abs(without_text(drawn).astype(int) - wall)[changed], 99) < 20


def test_gravel_is_not_text():
    rng, wall = np.random.default_rng(0), bore()
    for x, y, size in rng.integers([0, 380, 3], [630, 470, 14], (60, 3)):
        wall[y : y + size, x : x + size] = rng.choice([20, 250])
    assert text_mask(wall).mean() < 0.01


@pytest.mark.parametrize("banner", [False, True])
def test_a_defects_name_on_screen_is_no_defect_and_no_hint(banner):
    detector, wall = Detector(), bore()

    def chances(image):
        found = detector(image, faintest=0.001)
        return [max((box.confidence for box in found if box.kind == kind), default=0) for kind in detector.kinds]

    plain = chances(wall)
    assert max(plain) < detector.strong / 2
    for words, corner in [("CL Crack Longitudinal", (40, 400)), ("RB Roots Ball 35.2 ft", (300, 60))]:
        assert chances(lettered(wall, words, corner, banner)[0]) == pytest.approx(plain, abs=0.1)
