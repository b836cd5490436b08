"""The shape of depth that measures along each ray, as renderers, scanners and stereo give it."""
