"""Features from other tables: events before each row's time, lookups, and a series' own history."""
