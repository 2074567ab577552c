"""Other papers' methods. Their settings are in `gpd.settings`."""
