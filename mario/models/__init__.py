"""Networks: encoders, cores and heads, and their native kernels."""
