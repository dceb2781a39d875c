"""`supervise doctor`: whether a run would work here."""
