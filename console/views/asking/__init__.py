"""People ask for writes too: one by a form, or many by a spreadsheet."""
