"""A reader for each file format. Each gives batches of Cells, and at least one."""
