"""Starts the command, as `hornbeam` or `python -m hornbeam`."""


def main() -> None:
    try:
        from hornbeam.cli import app

        app.main()
    except KeyboardInterrupt:  # Before the command is ready to hear it.
        raise SystemExit(130) from None


if __name__ == "__main__":
    main()
