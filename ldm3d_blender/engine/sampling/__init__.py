"""The diffusion sampling loop, and the wrappers round its denoiser."""
