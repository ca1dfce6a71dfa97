"""From formulas to machine code: layouts, kernels, elementary functions and all of LLVM."""
