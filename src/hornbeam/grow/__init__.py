"""Settings, the table of algorithms, and the growers."""
