"""Tasks and workflows as users define them, and what a workflow's code calls."""
