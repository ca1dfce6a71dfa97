"""The operations of a formula, their gradients, and a network made of formulas."""
