"""What the methods share that run as passes over whole arrays, on the CPU or on a GPU."""
