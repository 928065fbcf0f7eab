"""One module for each question that carom answers."""
