"""A backend whose module cannot be imported."""

raise ImportError("libaccelerator.so is missing")
