"""The `hornbeam` command, one file to a subcommand.

`--help` imports every file here, so each imports NumPy and the rest of the package inside its
functions.
"""
