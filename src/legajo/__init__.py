"""Institutional memory and knowledge for AI agents."""
