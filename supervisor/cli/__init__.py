"""One module per command. The only code that prints or exits."""
