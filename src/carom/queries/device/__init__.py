"""The queries on a GPU. Each takes arguments that the public function has begun to check."""
