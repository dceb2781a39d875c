"""The record of runs, under `.git/supervise/`. Refs decide what landed; the journal says what happened."""
