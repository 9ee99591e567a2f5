"""The host's part in skills: what comes from outside, what waits for the owner, and when there is time to invent."""
