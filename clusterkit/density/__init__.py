"""Methods that find regions where the rows lie close together."""
