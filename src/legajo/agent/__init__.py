"""Agents: their profiles, their tools, the ledger of sources, and the loop."""
