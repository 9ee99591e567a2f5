"""Speech to text and text to speech, on this machine, in a worker process."""
