"""`fit`'s shortcut: its step, traced once and then replayed. Training is the same without it."""
