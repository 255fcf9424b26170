"""POI-FuseNet (Yang et al. 2021)."""
