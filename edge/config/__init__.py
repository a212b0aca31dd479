"""The field config: its settings, and reading it from TOML."""
