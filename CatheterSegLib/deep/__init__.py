"""POI-FuseNet (Yang et al., Medical Image Analysis, 2021): networks, inference and training."""
