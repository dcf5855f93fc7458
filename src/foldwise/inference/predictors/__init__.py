"""Fitted learners as plain data. They need none of the libraries that fitted them."""
