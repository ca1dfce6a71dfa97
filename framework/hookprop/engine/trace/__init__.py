"""NumPy in, graph out. Start with `array`; each other module traces one family of functions."""

from hookprop.engine.trace import indexing, products, reductions, sorting, substitutes

__all__ = ["indexing", "products", "reductions", "sorting", "substitutes"]
