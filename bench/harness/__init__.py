"""What the groups share: operands, kernlet's C API, the GPU, clocks, results and the report."""
