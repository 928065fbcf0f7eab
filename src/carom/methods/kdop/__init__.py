"""The method `kdop`: a binary tree of discrete oriented polytopes."""
