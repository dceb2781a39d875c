"""The work of `supervise plan`. It needs no Typer, since start-up is much of a plan's time."""
