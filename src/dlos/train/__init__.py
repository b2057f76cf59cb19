"""Trains adapters. Needs the `train` extra."""
