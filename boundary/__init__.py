"""Who owns which path. Handed paths and a reader, this library runs no process and writes nothing."""
