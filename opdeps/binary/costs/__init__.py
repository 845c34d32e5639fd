"""Estimates a selective build's size before it is built, from a table of a full build's costs."""
