"""A folder for each child, through which it asks a question and is given messages."""

#: Names the folder, which is also first on the child's PATH.
VARIABLE = "SUPERVISE_MAILBOX"
#: The first line of a message that is given within a turn.
MESSAGE_HEADING = "A message from the person who gave you the task:"
