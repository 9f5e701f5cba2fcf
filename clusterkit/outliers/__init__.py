"""Methods that find the rows which fit no cluster."""
