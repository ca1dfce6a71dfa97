"""A module for each kind of source, whose `read` gives a `Grid`, and the parts that they share."""
