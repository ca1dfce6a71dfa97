"""`hookprop.arguments`: reading and checking what a user gives, with the usual messages."""

from hookprop.components.choice import parse_choice, split_list
from hookprop.components.settings import as_text, read_settings
from hookprop.errors import suggest
from hookprop.kernel.checking import read_seeds, whole_number

__all__ = [
    "as_text", "parse_choice", "read_seeds", "read_settings", "split_list", "suggest",
    "whole_number",
]  # fmt: skip
