"""How cells become numbers, dates, booleans and labels."""
