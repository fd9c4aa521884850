"""Compressed token tables: their forms, their file, and their logits in a graph."""
