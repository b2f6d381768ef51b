"""Feature selection with verdicts that can be trusted."""
