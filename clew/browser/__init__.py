"""Detecting JavaScript apps, and rendering them in a browser. Playwright is imported only when a page is rendered."""
