"""A team's history from other tools: tickets, vaults and skills. See docs/importing.md."""
