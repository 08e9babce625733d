"""Understanding a game: beliefs and action values, cut-offs, skill against luck, matches."""
