"""Reading and writing. Files hold LPS coordinates; everything in memory is RAS."""
