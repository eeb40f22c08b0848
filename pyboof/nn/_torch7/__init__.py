"""Torch7 files, and the networks in them."""
