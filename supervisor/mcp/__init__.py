"""`supervise mcp`. Only this package imports the MCP SDK, which is an extra and slow to load."""
