"""The program that systemd runs for each llama-server instance, and for each worker of a lent card."""
