"""What the user asks for: answer files and their models."""
