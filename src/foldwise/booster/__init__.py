"""A second-order histogram gradient booster, and the tree format that all tree models share."""
