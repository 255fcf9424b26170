"""Training and fine-tuning the networks, in one process or under `torchrun`."""
