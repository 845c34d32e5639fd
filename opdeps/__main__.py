"""Entry point for `python -m opdeps`."""

from opdeps.cli import main

if __name__ == "__main__":
    main()
