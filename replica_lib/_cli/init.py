"""`replica init`."""

import argparse
from pathlib import Path

from replica_lib._cli.locations import WORKFLOW


def run(parser: argparse.ArgumentParser, arguments: list[str]) -> None:
    examples = {path.stem: path for path in sorted(WORKFLOW.glob("config/examples/*.yaml"))}
    parser.add_argument(
        "file", nargs="?", default="config.yaml", help="default: config.yaml; - prints it"
    )
    parser.add_argument("--example", choices=examples, default="starter", help="default: starter")
    options = parser.parse_args(arguments)
    text = examples[options.example].read_text(encoding="utf-8")
    if options.file == "-":
        print(text, end="")
        return
    try:
        with Path(options.file).open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise ValueError(f"{options.file} exists and was left alone; name another file") from None
    print(f"Wrote {options.file}. Edit it, then: replica run {options.file}")
