"""Tries stored histories on this process's code. Nothing is sent but reads, and no task runs."""
