"""A folder for each child, through which it asks a question and is given messages."""

#: Names the folder, which is also first on the child's PATH.
VARIABLE = "SUPERVISE_MAILBOX"
