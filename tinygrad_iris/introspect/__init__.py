"""Tools that watch the real forward and backward passes. Training works without reading them."""
