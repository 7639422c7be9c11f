"""Constants from the handout of the assignment's cache-server edition."""

CACHE_SERVER = "cache-server"
DOMAINS = ("ics.uci.edu", "cs.uci.edu", "informatics.uci.edu", "stat.uci.edu")
SEEDS = tuple(f"https://www.{domain}/" for domain in DOMAINS)
SCOPE = tuple(f"*.{domain}" for domain in DOMAINS)
POLITENESS = 0.5  # seconds between two requests to a host
TOP_WORDS = 50


def is_listed(host: str) -> bool:
    """Whether the report lists a host among its subdomains."""
    return f".{host}".endswith(".uci.edu")
