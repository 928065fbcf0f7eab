"""What every kernel stands on: compilation, SIMD lanes, threads, input checks and errors."""
