"""What any program needs of its machine: files, clocks, signals and the terminal."""
