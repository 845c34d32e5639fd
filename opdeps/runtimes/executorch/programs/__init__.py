"""What a program holds: its operator calls, their arguments, and its delegates' payloads."""
