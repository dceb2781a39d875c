"""One attempt at one task: its prompt, its child, saving and judging its work, and its gates."""
