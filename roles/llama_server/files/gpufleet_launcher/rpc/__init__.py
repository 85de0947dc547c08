"""The two ends of an instance with remote cards. The launcher runs them; docs/design.md has their protocol."""
