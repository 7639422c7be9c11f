"""Clew: a persistent, resumable crawler."""
