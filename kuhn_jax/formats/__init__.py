"""Games and policies to and from files and other libraries."""
