"""The part of the backend's C++ that chooses shaders, and the means to run it for a program."""
