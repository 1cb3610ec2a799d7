"""Durable workflows in Python. See docs/python.md."""
