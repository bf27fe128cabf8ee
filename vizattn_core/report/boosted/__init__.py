"""Figures, widgets and computed sentences for the book's fourth part."""
