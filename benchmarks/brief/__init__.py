"""What enters a brief, and what a brief costs."""
