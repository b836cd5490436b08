"""A tiny Depth Anything with random weights."""

import torch
from transformers import DepthAnythingConfig, DepthAnythingForDepthEstimation, Dinov2Config

from ldm3d_blender.settings import EstimateSettings


def tiny_depth_anything(folder, seed=0, **changes):
    backbone = Dinov2Config(
        image_size=56,
        hidden_size=16,
        num_hidden_layers=4,
        num_attention_heads=2,
        out_indices=[1, 2, 3, 4],
        reshape_hidden_states=False,
    )
    sizes = {"reassemble_hidden_size": 16, "neck_hidden_sizes": [8] * 4, "fusion_hidden_size": 8}
    torch.manual_seed(seed)
    config = DepthAnythingConfig(backbone_config=backbone, **sizes, **changes)
    DepthAnythingForDepthEstimation(config).save_pretrained(folder)
    return EstimateSettings(model=str(folder))
