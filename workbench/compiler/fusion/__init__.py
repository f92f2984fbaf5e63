"""Exact changes to a graph, made as it is lowered, that leave the tape fewer and cheaper passes."""
