"""Showing what a model sees, without running anything."""
