"""A task's life, from the task file to a commit. docs/contributing.md has the order to read it in."""
