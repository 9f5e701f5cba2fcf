"""Methods that split the rows among a given number of centres."""
