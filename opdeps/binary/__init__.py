"""Reads native binaries into one form: sections, symbols, and what refers to what.

`reader.read` is the way in, and `image.Image` the result. `size` shares an image's bytes out among
operators, and `costs` records them for estimates.
"""
