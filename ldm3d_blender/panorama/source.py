"""A stored panorama, as the job that works on it sees it."""

from concurrent.futures import Future
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ..imaging.arrays import Floats
from ..progress import SILENT, Reporter
from . import store
from .corrections.applying import corrected
from .corrections.description import UNCORRECTED, Corrections
from .rgbd import Rgbd
from .shape.distances import Shape
from .shape.stored import StoredShape
from .shape.updating import up_to_date


@dataclass(frozen=True, eq=False)
class Source:
    """`mask` is equirectangular, of any size, and 1 in the region that the artist chose, if any."""

    folder: Path
    corrections: Corrections = UNCORRECTED
    mask: Floats | None = None
    reporter: Reporter = SILENT

    @cached_property
    def rgbd(self) -> Rgbd:
        return store.load(self.folder)

    @cached_property
    def stored(self) -> StoredShape | None:
        return store.load_shape(self.folder)

    @cached_property
    def solved(self) -> StoredShape:
        """The stored shape, brought up to date with any paint on the depth."""
        return up_to_date(self.stored, self.rgbd)

    @cached_property
    def shape(self) -> Shape:
        """What the artist sees: the solved shape with their corrections."""
        return corrected(self.solved.shape, self.corrections, self.reporter)


@dataclass(frozen=True, eq=False, kw_only=True)
class Unsaved(Source):
    """A panorama that is still being solved and written to its `folder`."""

    made: Rgbd
    solving: Future[StoredShape]

    @cached_property
    def rgbd(self) -> Rgbd:
        return self.made

    @cached_property
    def stored(self) -> StoredShape:
        return self.solving.result()
