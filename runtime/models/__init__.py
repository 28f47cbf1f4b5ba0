"""The models: the providers, and what stands between them and a run."""
