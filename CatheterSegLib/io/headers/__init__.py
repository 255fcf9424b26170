"""The headers of NRRD, NIfTI and MetaImage files, each brought into one form: `Header`.

SimpleITK refuses some valid headers, replaces the geometry of others with a guess, and prints
errors that cannot be switched off. Slicer has neither pynrrd nor nibabel. The tests check these
readers against what all three write.
"""
