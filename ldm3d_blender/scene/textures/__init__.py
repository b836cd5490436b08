"""The artist's own textures, on their way to and from the upscaler."""
