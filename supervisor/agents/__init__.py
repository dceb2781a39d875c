"""How each kind of child is launched, and how its output is read. One module per kind."""
