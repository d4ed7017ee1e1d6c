"""A spreadsheet as people save it, read into the rows of a batch. Nothing in doubt is guessed."""
