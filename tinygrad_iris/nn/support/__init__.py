"""The checks and the bookkeeping of modules and losses. The lessons can be read without them."""
