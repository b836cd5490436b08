"""The LDM3D tab of the 3D view's sidebar."""
