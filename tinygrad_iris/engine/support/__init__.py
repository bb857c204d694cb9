"""What all of the engine shares, such as the mode, the random generator and the tracing hooks."""
