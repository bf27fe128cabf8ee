"""Where people look when they search."""
