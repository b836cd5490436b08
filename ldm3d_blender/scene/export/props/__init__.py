"""The artist's own objects in an export: what glTF cannot hold of their materials is baked."""
