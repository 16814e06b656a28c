"""From a table to the matrix that one kind of member needs."""
