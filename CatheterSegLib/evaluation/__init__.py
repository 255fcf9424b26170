"""Judging results, by numbers and by eye."""
