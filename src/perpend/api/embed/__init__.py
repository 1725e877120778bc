"""`embed` and its result."""

from perpend.api.embed.result import Embedding
from perpend.api.embed.verb import embed

__all__ = ["Embedding", "embed"]
