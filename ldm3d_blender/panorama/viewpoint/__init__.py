"""Panoramas seen from a known point, whose shape needs no solving: captures, and added viewpoints."""
