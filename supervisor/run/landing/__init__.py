"""The jobs of the landing queue: stacking results, checking them, and moving branches."""
