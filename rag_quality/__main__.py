"""The entry point."""

import gc
import sys


def main() -> None:
    arguments = sys.argv[1:]
    # The hook has no time for typer, whose exit code for a wrong option would also block the prompt.
    if arguments[:1] == ["hook"] and not {"-h", "--help"}.intersection(arguments):
        from rag_quality.patterns.hook import serve

        serve(arguments[1:])
    else:
        gc.set_threshold(100_000)  # imports and rows of sums make many objects, and hardly any cycles
        from rag_quality.cli.main import main as run_command

        try:
            run_command()
        finally:
            gc.freeze()  # or else the interpreter would search them all once more as it exits


if __name__ == "__main__":
    main()
