"""Checks each part of an installation, and says how to mend what is wrong."""
