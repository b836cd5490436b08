"""Writing the scene for a headset. Start at `writer`. See docs/exporting.md."""
