"""shellgate's tools as an MCP server, for any transport."""
