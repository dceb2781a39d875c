"""The hook that tells a preset's agent of a stray edit at once. The verdict stays the authority.

It runs from a copy, with only the standard library: `standalone.py` lists the modules that it may import.
"""

#: What each reason for a denial starts with.
DENIED = "supervise denied this edit: "
