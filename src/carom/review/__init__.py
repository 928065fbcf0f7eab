"""The design review of `carom check`: files and options in, a report out."""
