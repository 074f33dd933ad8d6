"""From frames and files to encoded, sorted columns."""
