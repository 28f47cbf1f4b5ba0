"""A second driver of the core, on a Temporal cluster."""
