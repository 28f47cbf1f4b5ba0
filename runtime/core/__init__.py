"""The synchronous core: events go in, effects come out, and nothing here does I/O."""
