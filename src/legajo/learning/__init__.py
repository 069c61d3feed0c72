"""What outcomes do to memory: credit, playbook contests and revisions, reviews and consolidation."""

AUTHOR = "legajo"
"""Who signs, in history, the changes that nobody asked for."""
PASSED_LATER = "A later attempt passed"
"""How the resolution that a task gives its own failures begins. It says what happened, not what to do."""
