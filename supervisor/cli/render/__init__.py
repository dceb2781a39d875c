"""The text and tables that commands print."""
