"""Sources turn a URL into a Response: archives on disk, and HTTP."""
