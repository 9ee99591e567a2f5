"""HTTP: the owner's routes on a port, and a creature's routes on the socket of each run."""
