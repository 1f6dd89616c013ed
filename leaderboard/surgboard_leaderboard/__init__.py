"""Rankings, tables, charts and the static site. From Python, start at `api.Leaderboard`."""
