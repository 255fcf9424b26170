"""Training and fine-tuning the classic method. It needs no torch."""
