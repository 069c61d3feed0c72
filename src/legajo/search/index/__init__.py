"""What is derived from the records in order to search them. Deleting it loses nothing."""
