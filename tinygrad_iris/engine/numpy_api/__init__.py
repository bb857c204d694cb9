"""How a NumPy call, or an array's method, reaches an op; and how values from outside get in."""
