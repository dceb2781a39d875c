"""What children that work in the user's checkout do to `.git`.

`snapshot` records the state, `attribution` decides which differences are theirs, and `changes` undoes those.
"""
