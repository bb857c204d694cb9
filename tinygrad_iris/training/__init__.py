"""Training a model, measuring it and using it. Start at fit.py."""
