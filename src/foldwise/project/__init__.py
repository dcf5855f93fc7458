"""Where a project keeps its files, and how they are read and written."""
