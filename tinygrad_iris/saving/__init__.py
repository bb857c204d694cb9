"""Saving a model to a file and loading it. docs/saving.md describes the format."""
