"""The schema, the node arrays, and conditions with their wording. Needs only NumPy."""
