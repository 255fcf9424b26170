"""From a volume as it was exported to the working grid that every method sees."""
