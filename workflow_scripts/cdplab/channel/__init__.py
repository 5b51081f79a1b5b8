"""Templates, and what printing and scanning do to them."""
