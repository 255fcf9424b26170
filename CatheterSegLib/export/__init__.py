"""Labelled cases in the formats that other trainers and archives read."""
