"""Outlining a thing that was clicked, and making a mesh of one."""

import zlib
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


def lift(reporter: JobReporter, folder: Path, region: Region, corrections: Corrections) -> Prop:
    reporter.progress("Shaping the object")
    source = Source(folder, corrections, reporter=reporter)
    return lifted(source.rgbd.color, source.shape, np.asarray(region_mask(region) > 0.5))
