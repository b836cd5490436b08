"""Filters and resamplers for pictures whose edges may wrap."""
