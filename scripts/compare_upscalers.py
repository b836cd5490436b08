"""Scale pictures down by 4 and up again, and compare the Fast upscaler with Lanczos. See docs/upscaling.md.

PSNR is in dB, and higher is closer. The DINOv2 distance is the mean cosine distance between the patch
features of the result and of the original, and lower is closer. facebook/dinov2-small is downloaded.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image

from ldm3d_blender.engine.models.pretrained import normalised
from ldm3d_blender.engine.pipelines.upscale.fast import FastUpscaler
from ldm3d_blender.engine.pipelines.upscale.pictures import upscale_texture
from ldm3d_blender.imaging.arrays import Bytes
from ldm3d_blender.imaging.color import quantise
from ldm3d_blender.progress import SILENT
from ldm3d_blender.settings import MachineSettings, UpscaleSettings

# A multiple of 4, and of DINOv2's 14-pixel patch.
SIDE = 448


def crops(path: Path, count: int) -> list[Image.Image]:
    """Squares spread along the horizon."""
    picture = Image.open(path).convert("RGB")
    if min(picture.size) < SIDE:
        raise SystemExit(f"{path} is under {SIDE} pixels on a side.")
    top = (picture.height - SIDE) // 2
    lefts = (round((n + 0.5) / count * (picture.width - SIDE)) for n in range(count))
    return [picture.crop((left, top, left + SIDE, top + SIDE)) for left in lefts]


def restored(original: Image.Image, fast: FastUpscaler) -> dict[str, Bytes]:
    small = original.resize((SIDE // 4,) * 2, Image.Resampling.LANCZOS)
    color, settings = np.asarray(small) / np.float32(255), UpscaleSettings(upscaler="fast", wrap="none")
    return {
        "Lanczos": np.asarray(small.resize(original.size, Image.Resampling.LANCZOS)),
        "Fast": quantise(upscale_texture(color, None, settings, fast, SILENT)[0]),
    }


def features(dino: Any, picture: Bytes) -> torch.Tensor:
    with torch.no_grad():
        tokens: torch.Tensor = dino(normalised(np.divide(picture, 255, dtype=np.float32))).last_hidden_state
    return tokens[0, 1:]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pictures", type=Path, nargs="+")
    parser.add_argument("--model", default="", help="a .pth file in place of the Fast upscaler's own")
    parser.add_argument("--crops", type=int, default=2, help="from each picture")
    parser.add_argument("--sheets", type=Path, help="a folder for pictures of original, Lanczos and Fast")
    arguments = parser.parse_args()
    fast = FastUpscaler.load(arguments.model, MachineSettings(), SILENT)
    library: Any = transformers
    dino = library.AutoModel.from_pretrained("facebook/dinov2-small")
    print(f"Weights: {fast.name}\nPSNR: Lanczos, Fast   DINOv2: Lanczos, Fast")
    table = []
    for number, path in enumerate(arguments.pictures, 1):
        scores, rows = [], []
        for crop in crops(path, arguments.crops):
            truth, results = np.asarray(crop), list(restored(crop, fast).values())
            wanted = features(dino, truth)
            psnr = [-10 * np.log10(np.square(each / 255 - truth / 255).mean()) for each in results]
            alike = [torch.cosine_similarity(features(dino, each), wanted).mean() for each in results]
            scores.append([*psnr, *(1 - float(each) for each in alike)])
            rows.append(np.hstack([truth, *results]))
        table.append(np.mean(scores, axis=0))
        print("{:13.2f} {:5.2f} {:17.3f} {:5.3f}".format(*table[-1]), path, flush=True)
        if arguments.sheets:
            arguments.sheets.mkdir(parents=True, exist_ok=True)
            Image.fromarray(np.vstack(rows)).save(arguments.sheets / f"{number} {path.stem}.png")
    print("{:13.2f} {:5.2f} {:17.3f} {:5.3f}".format(*np.mean(table, axis=0)), "mean")


if __name__ == "__main__":
    main()
