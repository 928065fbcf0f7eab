"""Stand-ins for the collision modules of other libraries."""
