"""The state machine. It reads no clock, disk or repository, and nothing else changes a task's state."""
