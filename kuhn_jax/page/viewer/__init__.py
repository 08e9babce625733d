"""The viewer: the page for a hold'em spot.

`nodes` turns one node of a solved spot into JSON, which the `scripts` draw. `pages` puts nodes into
one file. For a spot that is too large for that, `server` hands them out one at a time.
"""
