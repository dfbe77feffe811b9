"""The paper's method and its baselines: hand-worked equations, and the authors' layout from `fit` to `evaluate`."""

import cv2
import numpy as np
import pytest
from radar.scenes import SETTINGS, TUNNEL, alarms, profile, traces

import overbore
from overbore import radar
from overbore.errors import InputError
from overbore.radar import forest, reconstruction, thresholds, windowed, windows
from overbore.radar.conditioning import condition
from overbore.radar.options import Options
from overbore.voting import vote


def cut(*buried, seed=50):
    return windows.cut(condition(profile(traces(*buried, seed=seed))), (1, 3), 0.1)


def test_equations_2_and_3_pool_the_largest_errors():
    errors = np.zeros((1, 100, 100))
    errors[0, 10], errors[0, 80] = 9, 1
    scores = reconstruction.pool(errors, slice(50, 100))
    expected = {"global": 0.1, "top1": 9, "top2": 5, "top5": 2, "top10": 1, "depth1": 1, "depth5": 0.4, "score": 0.4}
    assert {name: value[0] for name, value in scores.items()} == pytest.approx(expected)


def test_equation_4_and_the_percentiles():
    rules = thresholds.paper_rules(np.arange(101.0))
    assert rules["mu+2.5sigma"] == pytest.approx(50 + 2.5 * 850**0.5)
    assert (rules["p95"], rules["p99.5"]) == (95, 99.5)


@pytest.mark.parametrize(
    ("flags", "n", "m", "voted"),
    [("1010001", 2, 3, "1110001"), ("1010100000", 3, 7, "1111100000"), ("1", 3, 7, "1"), ("", 2, 3, "")],
)
def test_voting_promotes_and_never_demotes(flags, n, m, voted):
    assert vote([flag == "1" for flag in flags], n, m).tolist() == [flag == "1" for flag in voted]


def test_windows_are_the_authors_size_and_cover_the_line():
    line = cut()
    assert line.images().shape[1:] == (128, 128)
    assert (line.start_m[0], line.end_m[0], line.end_m[-1]) == pytest.approx((0, 2.45, 50), abs=0.02)
    assert line.start_m[1] / line.end_m[0] == pytest.approx(0.1, abs=0.01)


def test_held_out_windows_share_no_ground_with_training():
    (training,), (held_out,) = windowed.split([cut()], 0)
    assert training.end_m[-1] <= held_out.start_m[0] + 0.25 and len(held_out) == pytest.approx(0.2 * len(cut()), abs=1)
    lines = [cut()] * 5
    assert [len(part) for part in windowed.split(lines, 0)] == [4, 1]


def test_the_stored_forest_scores_as_scikit_learn_does():
    from sklearn.ensemble import IsolationForest

    normal, others = cut().images(), cut(TUNNEL, seed=51).images()
    ours = forest.scorer(forest.train(normal, normal, Options(seed=4)).weights)(others, slice(None))["score"]
    theirs = IsolationForest(random_state=4).fit(forest.features(normal)).score_samples(forest.features(others))
    assert ours == pytest.approx(-theirs)


@pytest.mark.parametrize("method", ["band-energy", "isolation-forest"])
def test_the_baselines_flag_a_loud_tunnel(site, tmp_path, method):
    radar.fit(site.clean, tmp_path / "model", method=method, **SETTINGS)
    result = radar.scan(site.survey, tmp_path / "out", model=tmp_path / "model", threshold="p95", vote=(3, 7))
    assert overbore.evaluate(result.path, site.truth).sheets["objects"].rows[0]["found"] == 3


def test_table_2_and_its_export():
    torch = pytest.importorskip("torch")
    from overbore.training import autoencoder

    torch.manual_seed(0)
    grey, trainer = cut(TUNNEL).images(slice(None, None, 12)), autoencoder.Trainer()
    losses = [trainer.step(torch.from_numpy(grey)) for _ in range(12)]
    assert losses[-1] < losses[0] / 2
    values, shapes = torch.from_numpy(grey)[:, None] / 255, []
    with torch.no_grad():
        for layer in trainer.network.eval():
            shapes.append(tuple((values := layer(values)).shape[1:]))
    encoder = [(32, 64, 64), (64, 32, 32), (128, 16, 16), (256, 8, 8), (16384,), (256,)]
    assert list(dict.fromkeys(shapes)) == [*encoder, (1, 128, 128)]
    exact = reconstruction.pool((grey / 255 - values[:, 0].numpy()) ** 2, slice(64, 128))["score"]
    score = reconstruction.scorer(autoencoder.export(trainer.network, grey))
    assert score(grey, slice(64, 128))["score"] == pytest.approx(exact, rel=0.03)


def write_windows(folder, lines):
    rows = ["file,split,site,survey_line,label"]
    for number, (split, line) in enumerate(lines):
        for index, (image, start_m) in enumerate(zip(line.images()[106:136], line.start_m[106:136], strict=True)):
            label = "tunnel" if split == "test" and start_m < TUNNEL.centre_m < start_m + 2.45 else "normal"
            name = f"{split}/{label}/L{number}_{index}.png"
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            cv2.imwrite(folder / name, image)
            rows.append(f"{name},{split},farm,L{number},{label}")
    (folder / "labels.csv").write_text("\n".join(rows))
    return folder


def test_the_authors_layout_gives_their_tables(tmp_path):
    pytest.importorskip("torch")
    lines = [*(("train_val", cut(seed=seed)) for seed in (1, 2, 3)), ("test", cut(TUNNEL))]
    folder = write_windows(tmp_path / "set", lines)
    model = radar.fit(folder, tmp_path / "model", epochs=2)
    assert (model.method, len(model.losses), len(model.lines)) == ("paper", 2, 3)
    result = radar.scan(folder, tmp_path / "out", model=tmp_path / "model")
    sheets = overbore.evaluate(result.path, folder / "labels.csv", ablation=True).sheets
    (counts,) = sheets["counts"].rows
    assert (counts["tp"] + counts["fn"], counts["tn"] + counts["fp"]) == (10, 20) and counts["tp"] >= 8
    assert [len(sheets[f"table{number}"].rows) for number in (3, 4, 5, 7)] == [4, 2, 5, 6]


def test_a_whole_scan_as_an_image_gives_metres(tmp_path):
    cv2.imwrite(tmp_path / "scan.png", cv2.resize(cut(TUNNEL).picture, (2500, 128)))
    result = radar.scan(tmp_path / "scan.png", tmp_path / "out", method="band-energy", spacing=0.02, threshold="p98")
    assert [(f.centre_m, f.depth_m) for f in alarms(result.findings)] == [(pytest.approx(31, abs=1), None)]


def test_labels_cannot_name_a_file_outside_their_folder(tmp_path):
    (tmp_path / "labels.csv").write_text("file,split,label\n../secret.png,test,normal\n")
    with pytest.raises(InputError, match="outside its folder"):
        radar.scan(tmp_path, tmp_path / "out", method="band-energy")
