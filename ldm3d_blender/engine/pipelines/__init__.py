"""One module for each thing that a model is run for."""
