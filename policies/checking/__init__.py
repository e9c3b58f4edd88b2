"""Policies, tasks and traces as plain values, and what the first two say about the third.

`findings` judges a finished run, `completion` its task, and `live` a step that is yet to be taken.
"""
