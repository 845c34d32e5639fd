"""Entry point for the `opdeps` script and `python -m opdeps`."""

from opdeps.support import interrupts


def main() -> None:
    """As `opdeps.cli.main`, but Ctrl-C is handled while that is still being imported too."""
    interrupts.exit_at_once()
    from opdeps import cli

    cli.main()


if __name__ == "__main__":
    main()
