"""The method `hybrid`: a tree of boxes in octants, refitted in advance, on demand, or both."""
