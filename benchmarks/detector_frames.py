"""Writes labelled frames of random pipes from the demo's simulator: python detector_frames.py OUT"""

import sys
from pathlib import Path

import cv2
import numpy as np

from overbore.simulate.pipe_scene import PipeScene, planted

PIPES, FRAMES, SEED = 10, 12, 400
ROWS, COLUMNS = 360, 640
REACH = 4.5  # radii: beyond, a defect is a few dim pixels
SIZES = {  # ranges of length (m), span (degrees) and size (mm)
    "crack": ((0.2, 0.6), (10, 40), (2, 7)),
    "spalling": ((0.15, 0.35), (25, 60), (8, 25)),
    "joint_offset": ((0.02, 0.02), (360, 360), (15, 40)),
    "deformation": ((0.4, 0.7), (70, 120), (25, 55)),
    "joint": ((0.02, 0.02), (360, 360), (0, 0)),
}
NAMES = list(SIZES)[:-1]


def random_scene(rng, seed):
    objects = []
    for index, kind in enumerate(rng.permutation([*SIZES, "joint"])):
        length_m, span_deg, size_mm = (rng.uniform(*limits) for limits in SIZES[kind])
        angle_deg = rng.uniform(-120, 120) % 360
        objects.append(planted(str(kind), 1.2 + 1.1 * index, length_m, angle_deg, span_deg, size_mm))
    return PipeScene(length_m=8, radius_m=rng.uniform(0.22, 0.4), objects=tuple(objects), seed=seed)


def labels(scene, origin, rays):
    range_m, chainage_m, angle_deg, _ = scene.trace(origin, rays)
    for thing in scene.objects:
        along = np.abs(chainage_m - thing.centre_m) < (thing.end_m - thing.start_m) / 2
        around = np.abs((angle_deg - thing.angle_deg + 180) % 360 - 180) <= thing.span_deg / 2
        x, y, width, height = cv2.boundingRect((along & around & (range_m < REACH * scene.radius_m)).view(np.uint8))
        if thing.kind in NAMES and min(width, height) > 12:
            box = np.array([x + width / 2, y + height / 2, width, height]) / [COLUMNS, ROWS, COLUMNS, ROWS]
            yield f"{NAMES.index(thing.kind)} {' '.join(f'{share:.4f}' for share in box)}\n"


def main(out):
    for folder in ("images", "labels"):
        (out / folder).mkdir(parents=True)
    (out / "data.yaml").write_text(f"train: images\nnames: [{', '.join(NAMES)}]\n")
    down, right = np.mgrid[:ROWS, :COLUMNS] - np.array([ROWS, COLUMNS])[:, None, None] / 2
    for pipe in range(PIPES):
        rng = np.random.default_rng(SEED + pipe)
        scene = random_scene(rng, SEED + pipe)
        rays = np.stack([np.full(down.shape, rng.uniform(0.45, 0.6) * COLUMNS), -right, -down], axis=-1)
        rays = (rays / np.linalg.norm(rays, axis=-1, keepdims=True)).astype(np.float32)
        for frame, chainage_m in enumerate(np.linspace(0.2, 6.2, FRAMES)):
            centre = scene.centre_m(np.array(chainage_m)) + rng.uniform(-0.03, 0.03, 2)
            origin = np.array([chainage_m, *centre], np.float32)
            cv2.imencode(".jpg", scene.photograph(origin, rays, rng))[1].tofile(out / f"images/{pipe}_{frame}.jpg")
            (out / f"labels/{pipe}_{frame}.txt").write_text("".join(labels(scene, origin, rays)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
