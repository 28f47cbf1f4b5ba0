"""Doing the core's effects, and the local engine that drives it."""
