"""Words for the built-in games: each one's rules, and names for its hands and its decisions."""
