"""Models of other libraries, as treerules values that give the same answers."""
