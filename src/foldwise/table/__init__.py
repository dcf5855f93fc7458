"""From a user's file to typed rows that passed the contract, and the plan that splits them."""
