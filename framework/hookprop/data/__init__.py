"""From a user's table to arrays that a network can learn from, and back to the user's terms."""

from hookprop.data.labels import Task
from hookprop.data.preprocessing import Preprocessing
from hookprop.data.problem import Problem
from hookprop.data.reading import read_table
from hookprop.data.scaling import Scaler
from hookprop.data.splits import Split, Splitter
from hookprop.data.table import Column, Table

__all__ = [
    "Column",
    "Preprocessing",
    "Problem",
    "Scaler",
    "Split",
    "Splitter",
    "Table",
    "Task",
    "read_table",
]
