"""A short plastic pipe with known defects, and what a camera, a LiDAR and a probe would make of it."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from overbore.arrays import Floats, Image
from overbore.findings import Finding
from overbore.pipe.pose import clock_angle_deg

PROBE_ANGLE_DEG = 60.0
TEXEL_M = 0.002
VELOCITY_M_S = 2350.0
ASCAN_RATE_HZ, ASCAN_SAMPLES = 20e6, 768


def planted(kind: str, centre_m: float, length_m: float, angle_deg: float, span_deg: float, size_mm: float) -> Finding:
    """One true object. A `joint` is a feature, and all else a defect."""
    return Finding(
        kind=kind,
        status="feature" if kind == "joint" else "confirmed",
        start_m=centre_m - length_m / 2,
        end_m=centre_m + length_m / 2,
        angle_deg=angle_deg,
        span_deg=span_deg,
        size_mm=size_mm,
    )


USUAL_OBJECTS = (
    planted("joint", 1.2, 0.02, 0, 360, 0),
    planted("spalling", 1.9, 0.25, 300, 40, 14),
    planted("wall_thinning", 2.6, 0.3, PROBE_ANGLE_DEG, 40, 8),
    planted("joint_offset", 3.7, 0.02, 180, 360, 22),
    planted("crack", 4.6, 0.55, 85, 25, 5),
    planted("deformation", 5.5, 0.6, 0, 110, 45),
    planted("joint", 6.2, 0.02, 0, 360, 0),
)


@dataclass(frozen=True)
class PipeScene:
    """A straight pipe along x, with shallow water in it."""

    length_m: float = 7.0
    radius_m: float = 0.3
    wall_mm: float = 25.0
    objects: tuple[Finding, ...] = USUAL_OBJECTS
    seed: int = 0

    def centre_m(self, chainage_m: Floats, easing_m: float = 1e-6) -> Floats:
        """The axis (..., 2) as y and z, which each offset joint displaces for good."""
        centre = np.zeros((*np.shape(chainage_m), 2))
        for joint in self._of("joint_offset"):
            angle, passed = np.radians(joint.angle_deg or 0), (chainage_m - (joint.centre_m or 0)) / easing_m + 0.5
            centre += (
                np.clip(passed, 0, 1)[..., None] * np.array([-np.sin(angle), np.cos(angle)]) * (joint.size_mm or 0)
            )
        return centre / 1000

    def trace(self, origin: Floats, rays: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """Range, chainage, angle and cosine of incidence where unit rays (..., 3) meet the wall."""
        across = np.maximum(np.sum(rays[..., 1:] ** 2, axis=-1), 1e-6)
        chainage_m, radius_m = np.broadcast_to(origin[..., 0], across.shape), np.full(across.shape, self.radius_m)
        for _ in range(2):  # the second round meets the wall as it is at the first one's spot
            offset = origin[..., 1:] - self.centre_m(chainage_m)
            half = np.sum(offset * rays[..., 1:], axis=-1)
            root = np.sqrt(half**2 + across * (radius_m**2 - np.sum(offset**2, axis=-1)))
            range_m = (root - half) / across
            chainage_m = origin[..., 0] + range_m * rays[..., 0]
            angle_deg = clock_angle_deg(*np.moveaxis(offset + range_m[..., None] * rays[..., 1:], -1, 0))
            radius_m = self.radius_m + self.relief_m(chainage_m, angle_deg)
        return range_m, chainage_m, angle_deg, root / self.radius_m

    def relief_m(self, chainage_m: Floats, angle_deg: Floats) -> Floats:
        """The wall's distance outward from a perfect cylinder."""
        relief_mm = self._pits(self._of("spalling"), chainage_m, angle_deg, 4)
        relief_mm -= self._pits(self._of("deformation"), chainage_m, angle_deg, 1)
        for joint in (*self._of("joint"), *self._of("joint_offset")):
            relief_mm += 12 * (np.abs(chainage_m - (joint.centre_m or 0)) < 0.01)
        return relief_mm / 1000

    def photograph(self, origin: Floats, rays: Floats, rng: np.random.Generator) -> Image:
        """The wall by the light of a lamp beside the lens."""
        range_m, chainage_m, angle_deg, cosine = self.trace(origin, rays)
        rows = self._texture.shape[0]
        x, y = (chainage_m / TEXEL_M).astype(np.float32), (angle_deg * rows / 360).astype(np.float32)
        colour = cv2.remap(self._texture, np.clip(x, 0, 30000), y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
        light = np.minimum(1.25 * (0.3 + cosine) * (2.2 * self.radius_m / range_m) ** 0.9, 1.35)
        return np.clip(colour * light[..., None] + rng.normal(0, 1.5, (*light.shape, 1)), 0, 255).astype(np.uint8)

    def echoes(self, chainage_m: Floats, angle_deg: Floats, rng: np.random.Generator) -> np.ndarray:
        """A-scans through a short water path: the inner surface, then the back wall."""
        thickness_mm = self.wall_mm - self._pits(self._of("wall_thinning"), chainage_m, angle_deg, 6)
        time_us = np.arange(ASCAN_SAMPLES) / ASCAN_RATE_HZ * 1e6
        signal = rng.normal(0, 60, (len(chainage_m), ASCAN_SAMPLES))
        front_us = np.full(len(chainage_m), 5.0)
        for arrival_us, height in ((front_us, 15000), (front_us + 2000 * thickness_mm / VELOCITY_M_S, -4500)):
            late_us = time_us - arrival_us[:, None]
            signal += height * np.exp(-((late_us / 0.35) ** 2)) * np.cos(2 * np.pi * 2.25 * late_us)
        return signal.astype(np.int16)

    @cached_property
    def _texture(self) -> Floats:
        """The unrolled wall's colour, angle by chainage."""
        rng = np.random.default_rng(self.seed)
        rows, columns = round(2 * np.pi * self.radius_m / TEXEL_M), round((self.length_m + 4) / TEXEL_M)
        shade = np.ones((rows, columns), np.float32)
        for cell, depth in ((120, 0.05), (25, 0.03), (3, 0.025)):
            shade += depth * cv2.resize(
                rng.standard_normal((rows // cell + 2, columns // cell + 2), np.float32),
                (columns, rows),
                interpolation=cv2.INTER_CUBIC,
            )
        chainage_m, angle_deg = np.arange(columns)[None] * TEXEL_M, np.arange(rows)[:, None] * 360 / rows
        relief_m = self.relief_m(chainage_m, angle_deg)
        broken = self._pits(self._of("spalling"), chainage_m, angle_deg, 4) > 1
        grain = cv2.resize(rng.standard_normal((rows // 4, columns // 4), np.float32), (columns, rows))
        shade *= np.where(broken, 0.7 + 0.2 * grain, np.where(relief_m > 0.005, 0.35, 1))
        shade *= 1 + np.clip(np.gradient(relief_m, TEXEL_M, axis=1), -0.3, 0.3) * -1.2
        shade *= np.where(np.abs(angle_deg - 180) < 25, 0.45, 1)  # the wet invert
        for crack in self._of("crack"):
            along = np.linspace((crack.start_m or 0) / TEXEL_M, (crack.end_m or 0) / TEXEL_M, 30)
            wander = np.cumsum(rng.normal(size=30))
            around = (crack.angle_deg or 0) + (crack.span_deg or 0) * ((wander - wander.min()) / np.ptp(wander) - 0.5)
            path = np.column_stack([along, around * rows / 360]).astype(np.int32)
            cv2.polylines(shade, [path], False, (0.15,), max(1, round((crack.size_mm or 0) / 1000 / TEXEL_M)))
        return (shade[..., None] * np.array([135, 148, 156], np.float32)).astype(np.float32)

    def _of(self, kind: str) -> list[Finding]:
        return [found for found in self.objects if found.kind == kind]

    @staticmethod
    def _pits(objects: list[Finding], chainage_m: Floats, angle_deg: Floats, steepness: float) -> Floats:
        """Depth in mm of oval hollows, with flatter floors the steeper they are."""
        depth_mm = np.zeros(np.broadcast_shapes(chainage_m.shape, angle_deg.shape), np.float32)
        for pit in objects:
            along = (chainage_m - (pit.centre_m or 0)) * 2 / ((pit.end_m or 0) - (pit.start_m or 0))
            if np.abs(along).min() < 1:
                around = ((angle_deg - (pit.angle_deg or 0) + 180) % 360 - 180) * 2 / (pit.span_deg or 360)
                depth_mm += (pit.size_mm or 0) * (1 - np.minimum(along**2 + around**2, 1) ** steepness) ** 2
        return depth_mm
