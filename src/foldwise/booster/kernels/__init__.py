"""The compiled code. It checks no bounds: the modules that call it validate and allocate everything."""
