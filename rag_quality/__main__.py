"""The entry point."""

import sys


def main() -> None:
    arguments = sys.argv[1:]
    # The hook has no time for typer, whose exit code for a wrong option would also block the prompt.
    if arguments[:1] == ["hook"] and not {"-h", "--help"}.intersection(arguments):
        from rag_quality.hook import serve

        serve(arguments[1:])
    else:
        from rag_quality.cli.main import main as run_command

        run_command()


if __name__ == "__main__":
    main()
