"""Runs and replays workflows. Nothing here does I/O."""
