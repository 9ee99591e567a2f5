"""Genomes as a host keeps them: installing, extracting, comparing, and upgrading a creature to a new release."""
