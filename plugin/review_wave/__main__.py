"""The entry point of every installation."""

import gc
import sys


def main() -> None:
    gc.disable()  # What imports create lives until exit, so collecting it only costs time.
    if sys.argv[1:] == ["status", "--line"]:
        from review_wave.prompt_line import answer

        answer()
    from review_wave import cli

    gc.freeze()
    gc.enable()
    cli.main()


if __name__ == "__main__":
    main()
