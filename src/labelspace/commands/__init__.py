"""What each subcommand of `labelspace` does."""
