"""From a resolved config to plain objects, with every check that needs no data."""
