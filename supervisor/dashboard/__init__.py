"""The web page of `supervise ui`, and the server behind it."""
