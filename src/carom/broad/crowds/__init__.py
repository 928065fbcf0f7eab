"""Crowds: large groups whose boxes overlap each other, in pairs that `groups` excludes."""
