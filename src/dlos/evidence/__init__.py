"""Finds the evidence for a claim in the record."""
