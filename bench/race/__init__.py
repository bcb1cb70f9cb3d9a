"""The race against `deltalake`, and the same work at ten times the size."""
