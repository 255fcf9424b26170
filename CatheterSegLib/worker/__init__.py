"""A process that stays warm between runs, keeps torch out of Slicer, and may die alone.

Messages are pickled over its standard pipes, which only its parent holds: no port, and no file.
"""
