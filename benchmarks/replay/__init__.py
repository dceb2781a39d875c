"""Runs the real changes of a clone as tasks, for the `replay` suite."""
