"""How many of real apps' write routes a survey finds."""
