"""Column types, the parsing of numbers and dates, and the contract."""
