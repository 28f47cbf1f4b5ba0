"""Turning what a latent Tool has answered into something cheaper: a classifier, or the start of a function."""
