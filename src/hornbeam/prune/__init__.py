"""Pruners: a tree goes in and a smaller one comes out."""
