"""The structkit command: one module per subcommand."""
