"""Evidence beyond the request: the knowledge base, graphs and web search."""
