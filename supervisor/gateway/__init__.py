"""The proxy between children and model providers."""
