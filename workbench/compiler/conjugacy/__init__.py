"""Recognises, from the graph, a parameter whose distribution given all the rest has a closed form."""
