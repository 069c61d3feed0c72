"""Contests between a playbook that works half of the time and one that works 80% of it."""
