"""Batches: on this machine's cores or on Ray, into a stream or into a file that can be resumed."""
