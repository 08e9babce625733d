"""The passes over a spot, written as the compiler's loops."""
