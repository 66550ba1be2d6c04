"""A design as files: Markdown, figures and the msopgen prototype."""
