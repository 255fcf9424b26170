"""What every kind of training needs: examples, a run's folder, and calibration."""
