"""The two ends of an instance with remote cards. docs/contributing/architecture.md has their protocol."""
