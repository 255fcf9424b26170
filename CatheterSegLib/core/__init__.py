"""The data types that all other packages pass around."""
