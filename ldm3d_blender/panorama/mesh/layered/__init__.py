"""The layered mesh: a layered depth image, triangulated. Start at `build`."""
