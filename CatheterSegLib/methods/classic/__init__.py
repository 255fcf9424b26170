"""Feature fusion and a voxel classifier (Yang et al. 2019). Scoring needs only numpy and scipy."""
