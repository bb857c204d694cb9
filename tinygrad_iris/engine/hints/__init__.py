"""PyTorch's spellings, and the errors that translate them."""
