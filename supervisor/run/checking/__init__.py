"""Running the checks: side by side, once for each set of inputs, and finding who broke one."""
