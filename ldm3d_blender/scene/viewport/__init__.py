"""Looking at a world in the 3D view, aiming at it and painting on it."""
