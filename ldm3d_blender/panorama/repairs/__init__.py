"""Mending a panorama's colour, where no model is needed."""
