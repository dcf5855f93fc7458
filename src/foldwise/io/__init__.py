"""From files to cells, and from frames to files."""
