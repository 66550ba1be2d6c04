"""Finding a catlass tree and reading its files, from a folder or from git."""
