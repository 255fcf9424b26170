"""What the methods that need torch have in common: layers, weights and a device."""
