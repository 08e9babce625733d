"""The lesson: the page for any game but hold'em. `content.py` gathers its parts."""
