"""The HTTP server: the API, MCP and the pages. It needs the `server` extra."""
