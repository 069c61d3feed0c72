"""Ways in for other programs. Each wraps the toolset or the operations, and adds no rules."""
