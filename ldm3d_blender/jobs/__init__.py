"""Background jobs and the Python environment they run in. Standard library only."""
