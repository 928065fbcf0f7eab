"""Pictures of a check and of the demo: a page in the browser, and a file for other viewers."""
