"""The artist's corrections to a solved shape: guides, and regions that are flattened, moved or made sky."""
