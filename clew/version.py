"""The package's version."""

VERSION = "3.0.0"
