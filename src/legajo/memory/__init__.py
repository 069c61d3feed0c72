"""The four layers and their history."""
