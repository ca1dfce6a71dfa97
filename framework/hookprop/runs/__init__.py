"""A scenario's lab, its report and figures, and the saved run."""
