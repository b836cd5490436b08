"""Whole objects in a panorama: finding, selecting, removing and lifting them out.

They are kept as one label picture on the equirectangular grid: 0 for none, and n for object n.
"""
