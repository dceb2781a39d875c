"""One module per suite, each with `measure(bench)`, which yields rows."""
