"""SIMD lanes for kernels: eight numbers that one vector instruction works on."""
