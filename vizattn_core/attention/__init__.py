"""Mechanisms, their training and their scores. `method.py` is the method; `fast.py` hurries it."""
