"""From a stored shape to the one that meshes are built from."""

from ...progress import Reporter
from ..shape.distances import Shape
from .description import Corrections
from .guides import guided
from .regions import with_region


def corrected(shape: Shape, corrections: Corrections, reporter: Reporter) -> Shape:
    """Guides go first, so that a window which was closed stays closed when its wall is moved."""
    shape = guided(shape, corrections.guides, reporter)
    for region in corrections.regions:
        reporter.check_cancelled()
        shape = with_region(shape, region, reporter)
    return shape
