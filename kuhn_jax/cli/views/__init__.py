"""What the commands print. Those for a hold'em spot are in `cli/holdem`."""
