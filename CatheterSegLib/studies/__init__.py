"""The experiments of the two papers, as presets that run on any folder of cases."""
