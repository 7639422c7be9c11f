web: python -m clew serve --host "${HOST:-0.0.0.0}"
