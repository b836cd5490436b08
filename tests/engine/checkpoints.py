"""Tiny checkpoints with LDM3D's layout and random weights. Each function returns its folder."""

from scripts.random_checkpoint import Shape, write_checkpoint


def tiny_shape(unet=None, vae=None, text=None):
    # No attention at the finest level: over a panorama's 8,192 latents it would take most of a test's time.
    blocks = {
        "block_out_channels": (16, 16, 32, 32),
        "down_block_types": ("DownBlock2D", "CrossAttnDownBlock2D", "CrossAttnDownBlock2D", "DownBlock2D"),
        "up_block_types": ("UpBlock2D", "CrossAttnUpBlock2D", "CrossAttnUpBlock2D", "UpBlock2D"),
    }
    small = {"layers_per_block": 1, "norm_num_groups": 4}
    return Shape(
        unet=blocks | small | {"attention_head_dim": 2, "cross_attention_dim": 32} | (unet or {}),
        vae=small | {"block_out_channels": (8, 8, 16, 16)} | (vae or {}),
        text={
            "hidden_size": 32,
            "intermediate_size": 64,
            "num_attention_heads": 2,
            "num_hidden_layers": 2,
            "vocab_size": 256,
        }
        | (text or {}),
    )


def tiny_pano(folder, unet=None, vae=None, text=None):
    return write_checkpoint(folder, "pano", tiny_shape(unet, vae, text))


def tiny_sr(folder, unet=None, vae=None):
    return write_checkpoint(folder, "sr", tiny_shape(unet, vae))
