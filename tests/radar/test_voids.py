"""The default method on single lines: what it finds, and what must not change that."""

import numpy as np
import pytest
from radar.scenes import PIPE, TUNNEL, alarms, detect, profile, traces

from overbore.radar import focusing, penetration, thresholds, velocity, verdicts
from overbore.radar.conditioning import condition
from overbore.simulate.ground import INTERVAL_NS, Buried


def table(findings):
    return np.array([(f.start_m, f.end_m, f.depth_m, f.measures["score"]) for f in findings])


@pytest.fixture(scope="module")
def line():
    return traces(PIPE, TUNNEL)


@pytest.mark.parametrize(("width_m", "top_m"), [(0.6, 1.4), (0.6, 2.6), (1.6, 1.8), (4.0, 2.2)])
def test_a_tunnel_is_one_alarm_with_its_place_depth_and_width(model, width_m, top_m):
    (found,) = alarms(detect(traces(Buried("tunnel", 31, width_m, top_m)), model))
    assert found.centre_m == pytest.approx(31, abs=0.25)  # half a wavelength
    assert found.depth_m == pytest.approx(top_m, abs=0.125)  # a quarter
    assert found.depth_min_m < top_m < found.depth_max_m
    assert found.measures["width_m"] == pytest.approx(width_m, abs=0.5)


def test_a_pipe_is_a_feature_and_a_tunnel_under_it_still_an_alarm(model):
    found = detect(traces(Buried("utility", 20, 0.3, 0.7), Buried("tunnel", 20, 1.6, 2.6)), model)
    firm = sorted((f.depth_m, f.kind, f.status) for f in found if f.status != "review")
    assert firm == [
        (pytest.approx(0.7, abs=0.15), "utility", "feature"),
        (pytest.approx(2.6, abs=0.15), "void", "alarm"),
    ]


def test_a_wide_roof_is_an_alarm_whatever_its_phase(model):
    (found,) = alarms(detect(traces(Buried("utility", 31, 2.5, 2.0)), model))
    assert (found.centre_m, found.note) == (pytest.approx(31, abs=0.25), verdicts.DENSE_NOTE)


def test_a_void_above_the_band_is_for_review_and_one_below_it_is_left_out(model):
    found = detect(traces(Buried("tunnel", 15, 2.5, 0.9), Buried("tunnel", 35, 2.5, 3.2)), model, band_m=(1.8, 2.4))
    assert not alarms(found)
    best = max(found, key=lambda finding: finding.measures["score"])
    assert (best.centre_m, best.status) == (
        pytest.approx(15, abs=0.25),
        "review",
    ) and verdicts.SHALLOW_NOTE in best.note
    assert all(finding.depth_m < 2.6 for finding in found)


def test_a_tunnel_in_a_lossy_patch_is_held_against_its_own_surroundings(model):
    loss = 0.25 + 0.6 * np.exp(-(((np.arange(501) / 10 - 31) / 8) ** 4))  # 19 dB more at the roof
    assert [f.centre_m for f in alarms(detect(traces(TUNNEL, loss_per_m=loss), model))] == [pytest.approx(31, abs=0.3)]


def test_clean_ground_alarms_at_about_the_rate_asked_for(model):
    lines = [traces(seed=seed, length_m=250) for seed in (60, 61, 62, 63)]
    rare, often = (sum(len(alarms(detect(s, model, false_alarms_per_km=n))) for s in lines) for n in (2, 30))
    assert rare <= 5  # which a Poisson count of mean 2 passes once in 60 times
    assert 10 <= often <= 60  # the model's 200 m hold only 6 such peaks


def test_a_line_walked_backwards_gives_mirrored_findings(model, line):
    there, back = detect(line, model), detect(line[::-1], model)[::-1]
    assert [f.status for f in there] == [f.status for f in back] and len(there) >= 2
    assert table(back)[:, [1, 0, 2, 3]] * [-1, -1, 1, 1] + [50, 50, 0, 0] == pytest.approx(table(there), abs=0.01)


@pytest.mark.parametrize("scale", [1e-6, 3e4, -1.0])
def test_amplitude_scale_and_sign_change_nothing(model, line, scale):
    assert table(detect(line * np.float32(scale), model)) == pytest.approx(table(detect(line, model)), abs=1e-3)


@pytest.mark.parametrize("stretch", [155, 310])  # both cut through the tunnel
def test_chunk_size_changes_nothing(model, monkeypatch, stretch):
    long = traces(PIPE, TUNNEL, Buried("tunnel", 70, 3.0, 2.3), length_m=92.9)
    whole = detect(long, model)
    monkeypatch.setattr(focusing, "STRETCH_TRACES", stretch)
    assert table(detect(long, model)) == pytest.approx(table(whole), abs=0.02)


@pytest.mark.parametrize("claimed_ns", [0.0, 45.0])
def test_time_zero_comes_from_the_data(model, line, claimed_ns):
    late = np.pad(line, ((0, 0), (40, 0)))
    assert "time zero" in " ".join(condition(profile(late, header_zero_ns=claimed_ns)).notes)
    (found,) = alarms(detect(late, model, {"header_zero_ns": claimed_ns}))
    assert found.depth_m == pytest.approx(alarms(detect(line, model))[0].depth_m, abs=0.01)


def test_dead_traces_are_a_gap_and_no_alarm(model):
    samples = traces()
    samples[200:280], samples[400] = 0, np.nan
    line = condition(profile(samples))
    gaps = penetration.measure(line, line.depth_m(0.1), (1, 3)).gaps
    assert [(g.start_m, g.end_m) for g in gaps if "nothing" in g.reason] == [pytest.approx((20, 27.9)), (40, 40)]
    assert not alarms(detect(samples, model))


def test_attenuated_ground_and_a_short_record_are_not_seen():
    line = condition(profile(traces(loss_per_m=np.where(np.arange(501) < 250, 0.1, 2.0))))
    seen = penetration.measure(line, line.depth_m(0.1), (1, 3))
    clear_m, lossy_m = seen.at(np.array([10.0, 40.0]))
    assert clear_m > 3 and lossy_m < 1.5 and seen.share == pytest.approx(0.5, abs=0.1)
    assert all("not seen" in gap.reason and gap.start_m > 20 for gap in seen.gaps)
    short = condition(profile(traces()[:, : round(50 / INTERVAL_NS)]))
    seen = penetration.measure(short, short.depth_m(0.1), (1, 3))
    assert seen.share == 0 and "the record ends" in seen.gaps[0].reason


@pytest.mark.parametrize("m_ns", [0.07, 0.13])
def test_velocity_comes_from_hyperbolas(m_ns):
    measured = velocity.estimate([condition(profile(traces(velocity_m_ns=m_ns), header_velocity_m_ns=0.1))])
    assert measured.m_ns == pytest.approx(m_ns, rel=0.1)
    assert measured.low_m_ns < m_ns < measured.high_m_ns and "hyperbolas" in measured.source


def test_without_hyperbolas_the_velocity_is_named_as_a_guess():
    flat = traces()[:1] + np.random.default_rng(0).normal(0, 1e-3, (300, 256)).astype(np.float32)
    guess = velocity.estimate([condition(profile(flat))])
    assert guess.source.startswith("assumed") and (guess.low_m_ns, guess.high_m_ns) == velocity.SOIL_RANGE_M_NS


def test_the_tail_gives_the_rate_and_is_not_drawn_up_by_voids():
    peaks = np.random.default_rng(0).exponential(0.2, 1000)  # 200 a km: 2 a km pass 0.2 ln 100
    assert thresholds.fit_tail(peaks, 5000, 2, clean=True).score_at(2) == pytest.approx(0.92, abs=0.12)
    with_voids = np.r_[peaks, np.linspace(2, 3, 60)]
    assert thresholds.fit_tail(with_voids, 5000, 2, clean=False).score_at(2) == pytest.approx(0.92, abs=0.15)


def test_dense_traces_are_stacked_and_give_the_same_finding(model, line):
    dense = np.repeat(line, 4, axis=0)[2:-1]
    (found,) = alarms(detect(dense, model, {"spacing_m": 0.025}))
    assert (found.centre_m, found.depth_m) == pytest.approx((TUNNEL.centre_m, TUNNEL.top_m), abs=0.1)
