"""Check the arguments of a query, and put them as a back end takes them."""
