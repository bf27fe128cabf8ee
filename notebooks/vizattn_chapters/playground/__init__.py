"""Training a set of the reader's choosing, with a kernel or in the page."""
