"""Traces formulas, differentiates and compiles them, and trains networks with the machine code."""

from hookprop.engine.graph.expression import Expr
from hookprop.engine.trace import vocabulary

Expr.vocabulary = vocabulary
