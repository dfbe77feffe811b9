"""Frames that may be needed as evidence. They wait on disk, and only those of findings reach the result folder."""

import shutil

from overbore.arrays import Image
from overbore.pipe.branch import Setting
from overbore.pipe.camera.sightings import Viewpoint
from overbore.results.subfolder import Subfolder


class Album:
    """The photos of one run."""

    def __init__(self, setting: Setting) -> None:
        self._waiting, self._evidence = Subfolder(setting.wall.scratch / "album"), setting.evidence
        self._files: dict[int, str] = {}

    def keep(self, view: Viewpoint, image: Image) -> None:
        """Put a frame by."""
        self._files[view.index] = self._waiting.write_photo(f"{view.index:05d}", image)

    def publish(self, view: Viewpoint) -> str:
        """Copy a kept frame into the evidence, and return the name that a `Photo` should carry."""
        file = self._files[view.index]
        target = self._evidence.file(file)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(self._waiting.file(file), target)
        return file
