"""The way of a task: schedule, child, verdict, check, land."""
