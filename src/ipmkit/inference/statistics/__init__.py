"""A named statistic or a user's own, on every split, each by its cheapest route."""
