"""The Python environment that has torch, and installing it with uv."""
