"""The camera's branch of the default method."""

from overbore.findings import Finding, Testimony
from overbore.pipe.branch import Setting
from overbore.pipe.camera.mosaic import Mosaic
from overbore.pipe.measurements import Frame


class Branch:
    """The camera as a `Witness`."""

    step_m = 0.2

    def __init__(self, setting: Setting) -> None:
        self._mosaic = Mosaic(setting)

    def add(self, frame: Frame) -> None:
        """Take the next frame."""
        self._mosaic.add(frame, frame.image())

    def nominate(self) -> list[Finding]:
        """One candidate for each object."""
        return []

    def testify(self, candidate: Finding) -> Testimony:
        """What the camera saw where another sensor nominated a defect."""
        return Testimony(sensor="camera", score=None)
