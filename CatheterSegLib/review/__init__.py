"""Reviewing a folder of cases: what is on disk, and when. It knows nothing of Slicer."""
