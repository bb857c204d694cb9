"""What lies around `fit`'s loop: checking the data, guarding each step, and showing progress."""
