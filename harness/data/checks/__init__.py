"""Pure functions from a typed table to findings."""
