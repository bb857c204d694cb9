"""Writing to a tensor without changing a recorded graph: `.data`, copies and dry runs."""
