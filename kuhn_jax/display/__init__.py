"""How numbers and text are written for people: in the terminal, on pages and in notebooks."""
