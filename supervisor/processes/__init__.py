"""Starting, watching and ending process trees."""
