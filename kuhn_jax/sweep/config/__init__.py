"""From a file or a mapping to checked settings."""
