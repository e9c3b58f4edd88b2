"""Larkspur Supply, a shop for outdoor gear."""
