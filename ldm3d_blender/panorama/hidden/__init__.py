"""A capture's hidden layers: what heads around the eye really see behind things, as in Google's Seurat."""
