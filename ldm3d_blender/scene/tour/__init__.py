"""Tours as ordinary Blender data: collections, empties and speakers. See docs/tours.md."""
