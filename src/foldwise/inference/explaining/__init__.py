"""Why a row got its prediction: Shapley values, and the strongest of them in words."""
