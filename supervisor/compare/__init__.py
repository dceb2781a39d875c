"""`supervise compare`: timing the same tasks at each concurrency."""
