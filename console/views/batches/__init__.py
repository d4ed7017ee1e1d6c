"""The list of batches, and the page on which one is followed and decided."""
