"""Quayside Mutual, a bank."""
