"""The optimizers' checks and their quick path. The lessons can be read without them."""
