"""The shape: metres along every ray of a panorama. Start at `solve`. See docs/depth.md."""
