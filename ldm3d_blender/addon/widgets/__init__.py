"""Pieces of layout that panels, dialogs and the preferences share."""
