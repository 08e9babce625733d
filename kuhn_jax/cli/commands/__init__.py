"""One module for each command: its options and its help. What a command prints is in `views`."""
