"""Analysis, passages, the index and ranking. Knows nothing of events or files."""
