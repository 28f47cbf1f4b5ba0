"""Starting and resuming runs. The command, the Python API and the servers all come through here."""
