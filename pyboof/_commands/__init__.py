"""The bodies of the `pyboof` command's subcommands."""
