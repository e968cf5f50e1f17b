"""The command `replica`: one module for each subcommand, with a function `run`."""
