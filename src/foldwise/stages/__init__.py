"""The DVC stages, one file each: read, call, write."""
