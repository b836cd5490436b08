"""The models and their sampling loop. Runs in the worker, never in Blender."""
