"""The run folder, written and read; and what is done with finished runs."""
