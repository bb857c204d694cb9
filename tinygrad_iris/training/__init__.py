"""Training a model, measuring it, using it and keeping it."""
