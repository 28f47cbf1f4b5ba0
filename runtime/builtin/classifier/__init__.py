"""Classifiers over embeddings, which answer the easy Calls to a latent Tool. `agentrun distill` makes them."""
