"""One plan over many rows."""
