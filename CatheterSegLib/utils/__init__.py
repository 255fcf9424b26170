"""Small tools that know nothing of ultrasound."""
