"""Speed and size, measured beside a peer. `make bench` runs them."""
