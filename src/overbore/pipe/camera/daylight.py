"""Light that shines in through a slit in the wall, as it does in culverts and in pipes above ground.

Glare lies on wall that the lamp already lights well, and fades into it. A slit is white within dim wall on all sides.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from overbore.arrays import Bools, Image
from overbore.matching import degrees_apart
from overbore.pipe.camera.detector import Detection
from overbore.pipe.camera.quality import grey_at
from overbore.pipe.camera.sightings import Sighting, grouped
from overbore.pipe.camera.tracks import Track, views_of

COLUMNS = 320
WHITE, DIM = 200, 150  # grey levels
SHORTEST_PX, THICKEST_PX, HALO_PX = 24, 8, 5
DOUBT = "it is a white streak, which may be daylight through the wall or a wet edge"


def find_slits(image: Image, wall: Bools) -> list[Detection]:
    """Boxes round the long white streaks on the pixels that show `wall`."""
    grey = grey_at(image, COLUMNS)
    if grey.max() < WHITE:
        return []
    scale = image.shape[1] / COLUMNS
    inside = grey_at(wall.view(np.uint8) * np.uint8(255), COLUMNS) > 128
    count, labels, stats, _ = cv2.connectedComponentsWithStats((grey >= WHITE).view(np.uint8))
    slits = []
    for label, (x, y, width, height, area) in enumerate(stats[1:count].tolist(), 1):
        length = np.hypot(width, height)
        if length < SHORTEST_PX or not length <= area <= THICKEST_PX * length:
            continue
        away = cv2.distanceTransform((labels != label).view(np.uint8), cv2.DIST_L2, 3)
        around = (away > HALO_PX) & (away < 2 * HALO_PX)
        darkest, brightest = np.percentile(grey[around], [10, 80])
        # Wall round a slit is evenly lit. Round a wet edge or a stone it is not.
        if inside[around].mean() > 0.9 and brightest < DIM and darkest > 0.5 * brightest:
            slits.append(Detection("crack", 1.0, x * scale, y * scale, (x + width) * scale, (y + height) * scale))
    return slits


def follow_slits(sightings: Sequence[Sighting], radius_m: float) -> list[Track]:
    """A track for each streak that two frames showed above the springline. Lower down, water and stones glint."""
    above = [each for each in sightings if degrees_apart(each.region.angle_deg, 0) < 80]
    tracks = []
    for group in grouped(above, lambda one, other: one.region.touches(other.region, radius_m, 15)):
        if len({each.view for each in group}) > 1:
            best = max(group, key=lambda each: (each.whole, each.region.span_deg))
            tracks.append(Track("crack", best.region, 0.5, best, views_of(group), DOUBT))
    return tracks
