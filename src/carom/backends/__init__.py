"""The work behind each query: one interface, implemented for the CPU and for CUDA."""
