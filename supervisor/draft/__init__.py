"""`supervise draft`: an agent proposes a task file."""
