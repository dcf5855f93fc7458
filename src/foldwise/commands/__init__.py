"""The subcommands of `foldwise`, one file each."""
