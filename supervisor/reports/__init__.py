"""What the journal says of a run, summed up for the terminal, the JSON and the dashboard."""
