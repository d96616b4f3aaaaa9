"""Running a checker's scripts on scratch copies of the frozen trees, for `--prove`."""
