"""The runtimes that opdeps selects for. Each has a folder, and an entry in `catalogue`."""
