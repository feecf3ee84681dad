"""The feature engine: pyramid, S1, C1, prototypes, S2 and C2, as serial numba kernels."""
