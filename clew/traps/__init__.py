"""Learned traps and duplicates. The rules that need only a URL are in clew.rules."""
