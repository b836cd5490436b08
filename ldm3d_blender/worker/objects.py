"""Outlining a thing that was clicked, and making a mesh of one."""

import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..imaging.arrays import Bytes, Floats, Mask
from ..jobs.requests import Region
from ..panorama import store
from ..panorama.corrections.description import Corrections
from ..panorama.objects.lifting import lifted
from ..panorama.objects.prop import Prop
from ..panorama.source import Source
from ..settings import MachineSettings
from .editing import region_mask
from .reporter import JobReporter

# The last picture that was clicked, by its file's checksum. A large one takes longer to read than to answer.
_clicked: dict[int, Bytes] = {}


def outline(reporter: JobReporter, machine: MachineSettings, folder: Path, ray: Floats) -> Mask:
    from ..engine.pipelines import segmentation
    from ..panorama.objects.finding import reduced

    if (key := zlib.crc32((folder / store.COLOR).read_bytes())) not in _clicked:
        _clicked.clear()
        _clicked[key] = reduced(store.load(folder).color)
    return segmentation.outline(_clicked[key], ray, machine, reporter)


def lift(reporter: JobReporter, folder: Path, filled: Path, region: Region, corrections: Corrections) -> Prop:
    """`filled` is the panorama that the region has been removed from."""
    reporter.progress("Shaping the object")
    source, left = (Source(each, corrections, reporter=reporter) for each in (folder, filled))
    # The fill closes an opening, and would hide whatever was seen through it.
    shape = replace(source.shape, distance=np.minimum(source.shape.distance, left.shape.distance))
    return lifted(source.rgbd.color, shape, np.asarray(region_mask(region) > 0.5))
