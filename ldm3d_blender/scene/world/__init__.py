"""A world: the object that shows a panorama and carries it in the .blend."""
