"""From steps to a page."""
