"""Vectors for texts, so that a search can match by meaning. This needs the `semantic` extra."""

from importlib.util import find_spec


def is_available() -> bool:
    """Whether the `semantic` extra is installed."""
    return all(find_spec(module) for module in ("huggingface_hub", "numpy", "onnxruntime", "tokenizers"))
