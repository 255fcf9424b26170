"""The module's panel: the only user of Qt."""
