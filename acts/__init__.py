"""One module for each Act: its message handler and its rules. Nothing here does I/O."""
