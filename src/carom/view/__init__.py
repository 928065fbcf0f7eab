"""Pictures of a check and of the demo: pages for the browser, and files for other programs."""
