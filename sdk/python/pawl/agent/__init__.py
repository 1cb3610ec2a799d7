"""`python -m pawl.agent`, which serves workflows and tasks."""
