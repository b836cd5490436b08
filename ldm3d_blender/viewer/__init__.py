"""The WebXR preview: its page and the server that shows it to a headset."""
