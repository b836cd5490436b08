"""Many panoramas in one folder, made by any number of runs on any number of machines."""
