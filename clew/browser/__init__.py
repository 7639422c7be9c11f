"""Telling JavaScript apps from static pages, and running them in a browser. Playwright is imported only to do that."""
