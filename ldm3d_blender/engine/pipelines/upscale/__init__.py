"""Super-resolution of colour with its depth. Start at `pictures`. See docs/upscaling.md."""
