"""`hookprop.formulas`: what a component computes, as the engine sees it."""
