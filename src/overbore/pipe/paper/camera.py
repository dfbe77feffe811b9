"""The visual branch (section 2.3): the detector's boxes on the wall, and the quality of the image at every place."""

import shutil
from dataclasses import astuple, dataclass

import cv2
import numpy as np

from overbore.arrays import Floats, Image
from overbore.findings import Finding, Photo
from overbore.pipe.branch import Setting
from overbore.pipe.camera.detector import Detector
from overbore.pipe.camera.mosaic import REACH_RADII, Mosaic
from overbore.pipe.camera.projection import to_pixels
from overbore.pipe.camera.sightings import Sighting, Viewpoint, place
from overbore.pipe.measurements import Frame
from overbore.pipe.paper.lidar import PATCH_M, patch_regions, patches_round
from overbore.pipe.paper.places import FEATURES, Regions, Survey
from overbore.results.subfolder import Subfolder

# The paper's rules for reflective and occluded pixels.
REFLECTIVE_VALUE, REFLECTIVE_SATURATION = 230, 64
OCCLUDED_GREY, OCCLUDED_GRADIENT, OCCLUDED_PIXELS = 25, 5, 50
DESCRIPTORS = FEATURES["camera"][1:]


@dataclass(frozen=True)
class Described:
    """One detection on the wall, with the quality of the image in its box."""

    sighting: Sighting
    descriptors: Floats
    file: str  # of its frame


class CameraBranch:
    """Keeps every detection, and for each patch of wall the descriptors of its nearest view."""

    step_m = 0.2

    def __init__(self, setting: Setting) -> None:
        self._setting, self._detector, self._mosaic = setting, Detector(setting.detector), Mosaic(setting)
        self._rows = patches_round(setting.bore.radius_m)
        self._views = setting.wall.layer(self._rows, PATCH_M, np.float32, np.inf, (1 + len(DESCRIPTORS),))
        self._frames = Subfolder(setting.wall.scratch / "frames")
        self._found: list[Described] = []

    @property
    def kinds(self) -> list[str]:
        """The class of each detection."""
        return [found.sighting.kind for found in self._found]

    def add(self, frame: Frame) -> None:
        """Describe the wall that a frame shows, and detect. Boxes are placed as the default method places them."""
        image, bore = frame.image(), self._setting.bore
        self._mosaic.add(frame, image)
        sums = integral_images(image)
        self._view(frame, sums)
        view = Viewpoint(len(self._found), frame.time_s, frame.position_m[0], reliability=1.0)  # eq. 7a comes later
        sightings = [sighting for box in self._detector(image) if (sighting := place(box, view, frame, bore))]
        if sightings:
            file = self._frames.write_photo(str(view.index), image)
            boxes = np.array([sighting.box for sighting in sightings]) * np.tile(image.shape[1::-1], 2)
            self._found += [Described(s, d, file) for s, d in zip(sightings, describe(sums, boxes), strict=True)]

    def survey(self) -> Survey:
        """Every detection, those below the screening threshold too."""
        rows = np.reshape([astuple(found.sighting.region) for found in self._found], (-1, 4))
        rows[rows[:, 3] >= 360, 2] = np.nan
        features = [(found.sighting.confidence, *found.descriptors) for found in self._found]
        columns = np.reshape(features, (-1, len(FEATURES["camera"]))).T
        return Survey(Regions.of(rows), dict(zip(FEATURES["camera"], columns, strict=True)))

    def views(self) -> Survey:
        """The descriptors of every patch that was ever in view."""
        columns = self._views.columns
        cells = self._views.read(columns.start, columns.stop)
        row, column = np.nonzero(np.isfinite(cells[..., 0]))
        features = dict(zip(DESCRIPTORS, cells[row, column, 1:].T, strict=True))
        return Survey(patch_regions(self._rows, row, column + columns.start), features)

    def illustrate(self, finding: Finding, detection: int) -> Finding:
        """The finding with the frame of one of its detections."""
        found = self._found[detection]
        target = self._setting.evidence.file(found.file)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(self._frames.file(found.file), target)
        photo = Photo(file=found.file, box=found.sighting.box)
        return finding.model_copy(update={"photo": photo, "video_s": float(found.sighting.view.time_s)})

    def _view(self, frame: Frame, sums: Floats) -> None:
        bore = self._setting.bore
        first, last = self._views.column(frame.position_m[0] + np.multiply(REACH_RADII, bore.radius_m))
        edges_m, edges_deg = np.arange(first, last + 2) * PATCH_M, np.linspace(0, 360, self._rows + 1)[:, None]
        grid = np.stack(to_pixels(frame, bore, edges_m, edges_deg), axis=-1)
        corners = np.stack([grid[:-1, :-1], grid[:-1, 1:], grid[1:, :-1], grid[1:, 1:]])
        boxes = np.concatenate([corners.min(axis=0), corners.max(axis=0)], axis=-1)
        distance_m = np.broadcast_to(edges_m[1:] - frame.position_m[0], boxes.shape[:2])
        cells = self._views.read(first, last + 1)
        nearer = np.isfinite(boxes).all(axis=-1) & (distance_m < cells[..., 0])
        cells[nearer] = np.column_stack([distance_m[nearer], describe(sums, boxes[nearer])])
        self._views.write(first, cells)


def integral_images(image: Image) -> Floats:
    """Running sums (4, rows + 1, columns + 1) of grey, its square, reflective pixels and occluded pixels."""
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    _, saturation, value = cv2.split(cv2.cvtColor(image, cv2.COLOR_BGR2HSV))
    reflective = (value >= REFLECTIVE_VALUE) & (saturation <= REFLECTIVE_SATURATION)
    slopes = (cv2.Sobel(grey, cv2.CV_32F, *order, scale=1 / 8) for order in ((1, 0), (0, 1)))
    blank = (grey <= OCCLUDED_GREY) & (cv2.magnitude(*slopes) <= OCCLUDED_GRADIENT)
    _, labels, statistics, _ = cv2.connectedComponentsWithStats(blank.view(np.uint8))
    occluded = blank & (statistics[:, cv2.CC_STAT_AREA] >= OCCLUDED_PIXELS)[np.asarray(labels, np.int32)]
    masks = (cv2.integral(mask.view(np.uint8)) for mask in (reflective, occluded))
    return np.stack([*cv2.integral2(grey, sdepth=cv2.CV_64F), *masks])


def describe(sums: Floats, boxes: Floats) -> Floats:
    """Eq. 7b-7e for boxes (n, 4): illumination, contrast, reflection and occlusion."""
    size = np.array(sums.shape[:0:-1]) - 1
    low = np.clip(np.floor(boxes[:, :2]).astype(int), 0, size - 1)
    (x0, y0), (x1, y1) = low.T, np.clip(np.ceil(boxes[:, 2:]).astype(int), low + 1, size).T
    inside = sums[:, y1, x1] - sums[:, y0, x1] - sums[:, y1, x0] + sums[:, y0, x0]
    grey, square, reflection, occlusion = inside / ((x1 - x0) * (y1 - y0))
    return np.column_stack([grey, np.sqrt(np.maximum(square - grey**2, 0)), reflection, occlusion])
