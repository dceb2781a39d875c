"""One module for each command: it reads the arguments, calls the parts below, and exits."""
