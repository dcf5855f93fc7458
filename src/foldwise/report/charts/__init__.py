"""The charts of the report, drawn with matplotlib as SVG."""
