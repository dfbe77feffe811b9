"""A-scans built from pulses at known times."""

import numpy as np

RATE_HZ, STEEL, HDPE = 50e6, 5920, 2300


def scan(echoes, *, mhz=5.0, us=80.0, noise=0.002, gain=1.0, seed=0):
    """Pulses that rise fast and ring down, at (microseconds, height), through a receiver that clips at 1."""
    time_us = np.arange(round(us * RATE_HZ / 1e6)) * 1e6 / RATE_HZ
    signal = np.random.default_rng(seed).normal(0, noise, len(time_us))
    for at_us, height in echoes:
        cycles = np.maximum(time_us - at_us, 0) * mhz
        signal += height * (cycles * np.exp(1 - cycles)) ** 2 * np.sin(2 * np.pi * cycles)
    return np.clip(gain * signal, -1, 1)


def delay_line(wall_mm, *, delay_us=17.0, back=0.15, fading=0.6, velocity=STEEL, **options):
    """The transmit pulse, the surface with its repeats, and six back walls."""
    surface = [(delay_us * (trip + 1), 0.7 * 0.25**trip) for trip in range(3)]
    walls = [(delay_us + (trip + 1) * 2000 * wall_mm / velocity, -back * fading**trip) for trip in range(6)]
    return scan([(0.2, 3), *surface, *walls], **options)


def contact(wall_mm, **options):
    walls = [(0.5 + (trip + 1) * 2000 * wall_mm / STEEL, 0.6 * 0.6**trip) for trip in range(6)]
    return scan([(0.2, 3), *walls], **options)


def grain(seed, first_us, last_us, height):
    """Echoes from concrete's aggregate, fading with depth."""
    rng = np.random.default_rng(seed)
    return [(at, rng.normal(0, height) * np.exp((first_us - at) / 15)) for at in rng.uniform(first_us, last_us, 60)]
