"""Rankings, tables, charts and the static site."""
