from overbore.radar.models import Velocity


def given(m_ns: float) -> Velocity:
    return Velocity(m_ns=m_ns, low_m_ns=0.9 * m_ns, high_m_ns=1.1 * m_ns, source="given")


def estimate(lines):
    raise NotImplementedError
