"""The example world as a Blender scene: a villa's terrace above a lake, at golden hour."""
