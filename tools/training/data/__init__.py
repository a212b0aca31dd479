"""Training pictures: where they come from, and how samples are made of them."""
