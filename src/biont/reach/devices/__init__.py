"""Bodies: small devices through which a creature feels, shows and speaks."""
