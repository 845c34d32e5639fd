"""What a binary costs, and which operator each of its bytes is there for."""
