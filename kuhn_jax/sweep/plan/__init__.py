"""From a config to the runs that are left to solve."""
