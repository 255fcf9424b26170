"""Correcting a result, and reviewing a folder of cases. It knows nothing of Slicer.

Every edit is a function from one immutable `Draft` to the next.
"""
