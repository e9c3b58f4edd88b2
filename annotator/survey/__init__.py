"""Surveys: automatic walks of a site behind the gate, and the worklist that they fill."""
