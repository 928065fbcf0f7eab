"""The search for a short translation that frees one body from another."""
