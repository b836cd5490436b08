"""Write a Fast upscaler with random weights, for tests and benchmarks. It draws nothing worth seeing."""

import argparse
from itertools import pairwise
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class PlainCompact(nn.Module):
    """SRVGGNetCompact in torch's own layers. The defaults are realesr-general-x4v3's."""

    def __init__(self, middle_layers: int = 32, channels: int = 64) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for inputs, outputs in pairwise([3, *[channels] * (middle_layers + 1), 48]):
            convolution = nn.Conv2d(inputs, outputs, 3, padding=1)
            # He's initialisation keeps the signal alive through every layer.
            nn.init.kaiming_normal_(convolution.weight, a=0.25)
            layers += [convolution, nn.PReLU(outputs)]
        convolution.weight.data *= 0.05
        self.body = nn.Sequential(*layers[:-1])

    def forward(self, picture: Tensor) -> Tensor:
        return F.pixel_shuffle(self.body(picture), 4) + F.interpolate(picture, scale_factor=4)


def write_upscaler(file: Path, middle_layers: int = 32, channels: int = 64) -> Path:
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        torch.save({"params": PlainCompact(middle_layers, channels).state_dict()}, file)
    return file


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    write_upscaler(parser.parse_args().file)
