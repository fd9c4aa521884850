"""Compressed token tables: how rows are encoded and decoded, and how a folder stores them."""
