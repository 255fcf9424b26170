"""The networks that Yang et al. 2021 compare POI-FuseNet with (Table 6)."""
