"""The task file, and tasks given on the command line."""
