"""Correcting inexact depth by what the picture shows of a built place. Start at `fit`."""
