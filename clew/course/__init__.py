"""For a class: a stand-in for the course's cache server, practice corpora, and grading."""
