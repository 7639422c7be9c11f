"""The trap judge's scoreboard: real pages lost and requests wasted, with no network and in one process."""
