"""What kind of clash two bodies of an assembly have, and how thick it is."""
