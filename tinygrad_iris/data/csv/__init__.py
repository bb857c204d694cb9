"""The CSV reader. Start at reader.py."""
