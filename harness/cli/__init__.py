"""Arguments, subcommands, terminal output and exit status."""
