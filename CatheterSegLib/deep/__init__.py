"""The methods that need torch, and their training."""
