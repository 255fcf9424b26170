"""The headers of NRRD, NIfTI and MetaImage files, each brought into one form: `Header`.

SimpleITK refuses valid NRRD and NIfTI headers or replaces their geometry with a guess, and Slicer
has neither pynrrd nor nibabel. The tests check these readers against all three.
"""
