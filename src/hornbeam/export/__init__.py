"""A model written as text, pictures and code, one format to a module."""
