"""Solving chunks, on this machine or on a cluster."""
