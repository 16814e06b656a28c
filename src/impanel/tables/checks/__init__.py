"""What would make an estimate too good, found before the fit. `screening` acts on the findings."""
