"""What a sweep found, as figures and as a page."""
