"""Turn a table into one small decision tree that a person can read, check and deploy."""
