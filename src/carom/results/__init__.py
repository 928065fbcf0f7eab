"""The records that queries return."""
