"""The engine's checks, bookkeeping and speed-ups. The lessons above can be read without them."""
