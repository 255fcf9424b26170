"""From cases to a model file. `request.train` is the way in."""
