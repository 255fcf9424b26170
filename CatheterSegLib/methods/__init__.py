"""The ways to score the voxels of a working grid. `registry` lists them."""
