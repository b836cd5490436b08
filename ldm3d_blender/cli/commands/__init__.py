"""Each command's flags and its task, by subject."""
