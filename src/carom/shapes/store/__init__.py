"""What a scene keeps: its bodies, and a tree of their boxes that follows each edit."""
