"""Methods that count the rows in cells, and work on the counts."""
