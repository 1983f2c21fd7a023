"""The SQLite index of a vault, and the questions that it answers."""
