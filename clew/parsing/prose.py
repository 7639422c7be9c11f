"""Prose or data."""

from clew.model import Page


def is_data(page: Page) -> bool:
    sample = page.words[:8_000]
    digits = len(sample) - len(sample.translate(None, b"0123456789"))
    return page.word_count > 50 and digits > 0.4 * (len(sample) - sample.count(b" "))
