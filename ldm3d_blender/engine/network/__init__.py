"""Forward passes over the weights of diffusers' UNet and autoencoder, written for wrapping and for speed."""
