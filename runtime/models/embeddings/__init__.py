"""Embedding models, which turn a text into a vector that is near those of texts with a like meaning."""

from agentrun.runtime.models.embeddings.embedder import PROVIDERS, Embedder, Role, Vectors, unpacked

__all__ = ["PROVIDERS", "Embedder", "Role", "Vectors", "unpacked"]
