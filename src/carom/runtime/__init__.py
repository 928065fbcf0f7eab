"""What every kernel stands on: compilation, lanes, threads, input checks and errors."""
