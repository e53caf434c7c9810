"""Where the chunks of a sweep run, and where their outcomes are saved."""
