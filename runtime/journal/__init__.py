"""The journal: every run's outcomes in SQLite, so that it can go on after anything."""
