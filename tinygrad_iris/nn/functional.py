"""It holds nothing, so that a PyTorch handout imports, and each `F.name` says what to write."""
