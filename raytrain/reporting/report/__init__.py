"""A run's report, as a page, in Markdown and in LaTeX."""
