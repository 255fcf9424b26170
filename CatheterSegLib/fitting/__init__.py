"""From voxel scores to instruments. Shared by every method."""
