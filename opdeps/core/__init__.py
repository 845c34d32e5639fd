"""The vocabulary that every command shares, and the questions that are asked in it.

A runtime is a set of `Part`s that a build can leave out. A `Selection` says which of them a build
has, each with its `Reason`s, and a `Verdict` says whether that is enough for a model. Nothing here
imports a runtime, reads a file or makes a report.
"""
