"""One SQLite file for each run: what was paid for, and the latest results."""
