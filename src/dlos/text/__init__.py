"""Reads text: claims with their offsets, typed values, and search terms."""
