"""The viewer: the page for a hold'em spot."""
