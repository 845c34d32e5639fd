"""Results as text, Markdown, JSON and HTML. Nothing here prints."""
