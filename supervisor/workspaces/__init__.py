"""Private places for children and checks. A workspace takes a commit and gives back what changed."""
