"""MRML nodes in and out. Uses `slicer` and `vtk`, never Qt, so it runs on `slicer-core` too."""
