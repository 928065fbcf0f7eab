"""The search for vertex-face and edge-edge pairs, which contacts and impacts share."""
