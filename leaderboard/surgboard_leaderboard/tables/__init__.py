"""Tables for papers: LaTeX with booktabs, Markdown and CSV."""
