"""From a depth picture to stored values and their meaning. Start at `values`."""
