"""Finding, downloading and loading the models, and choosing the device that runs them."""
