"""Operating-system support that knows nothing about crawling: files, clocks, threads, signals and the terminal."""
