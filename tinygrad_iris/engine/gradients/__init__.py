"""The sums behind `.grad`, sparse gradients, and looking at a graph."""
