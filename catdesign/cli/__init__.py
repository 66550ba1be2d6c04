"""Commands and terminal output. Each command imports what it needs when it runs."""
