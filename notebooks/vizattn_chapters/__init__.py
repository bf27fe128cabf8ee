"""The figures, widgets, settings and recorded results of the book's chapters."""
