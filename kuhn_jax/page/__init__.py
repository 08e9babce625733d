"""The explorer: one HTML file with a game's solved numbers, and the scripts that show them."""
