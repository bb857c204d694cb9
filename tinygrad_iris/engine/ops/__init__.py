"""The ops, each with its value and its derivative side by side. Start at arithmetic.py."""
