"""Peers on the coin, without gradients."""
