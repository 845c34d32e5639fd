"""The vocabulary that every command shares: parts and verdicts. It names no runtime."""
