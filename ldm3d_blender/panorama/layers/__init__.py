"""The layered mesh: a panorama cut at its outlines and filled in behind them. Start at `build`."""
