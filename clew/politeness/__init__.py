"""Manners on the live web: robots.txt, sitemaps and pacing."""
