"""Lines over known things, in memory or on disk."""

import numpy as np

from overbore.radar.conditioning import condition
from overbore.radar.options import Options
from overbore.radar.profile import Profile
from overbore.radar.velocity import given
from overbore.radar.voids import VoidMethod
from overbore.simulate import ground
from overbore.simulate.ground import Buried

TUNNEL = Buried("tunnel", 31.0, 1.6, 1.8)
PIPE = Buried("utility", 12.0, 0.3, 1.3)
SETTINGS = {"depth": ground.BAND_M, "velocity": ground.VELOCITY_M_NS}


def traces(*buried, seed=50, length_m=50.0, **soil):
    return ground.sound(list(buried), length_m, np.random.default_rng(seed), **soil).astype(np.float32)


def profile(samples, **header):
    usual = {"spacing_m": ground.STEP_M, "frequency_mhz": ground.FREQUENCY_MHZ, "separation_m": ground.SEPARATION_M}
    return Profile("line", samples, ground.INTERVAL_NS, **usual | header)


def detect(samples, model, header=None, **options):
    line = condition(profile(samples, **header or {}))
    found = VoidMethod().detect(line, model, Options(**options), given(ground.VELOCITY_M_NS)).findings
    return sorted(found, key=lambda finding: finding.centre_m)


def alarms(findings):
    return [finding for finding in findings if finding.status == "alarm"]
