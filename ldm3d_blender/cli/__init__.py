"""The command line. See docs/command-line.md."""
