"""Stable Diffusion 1.x's UNet, autoencoder and text encoder for inference, from diffusers' weight files.

They give what diffusers' classes give, but wrap, cancel and run much faster on a CPU. Between layers,
pictures are (batch, height, width, channels).
"""
