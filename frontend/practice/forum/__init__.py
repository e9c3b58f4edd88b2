"""Switchback, a forum for hikers."""
