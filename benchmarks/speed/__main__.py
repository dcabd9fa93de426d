"""Times every interface against the reference tools, and prints the figures of docs/speed.md.

Requires Linux, TEQA_CORPORA, two idle cores and a display (or `xvfb-run`).
"""

import argparse
import compileall
import importlib
import os
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGE_PATH, HEADING = ROOT / "docs" / "speed.md", "## Figures\n"
SECTIONS = ("analysis", "reference_tools", "gui", "database_scaling", "batch")


def main() -> None:
    """Run the requested sections and print their Markdown, or write it to docs/speed.md."""
    parser = argparse.ArgumentParser("python -m benchmarks.speed", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"only {', '.join(SECTIONS)}")
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--small", action="store_true", help="tiny inputs, to see that it all runs")
    mode.add_argument("--write", action="store_true", help="put the figures in docs/speed.md")
    arguments = parser.parse_args()
    if set(arguments.parts) - set(SECTIONS) or (arguments.parts and arguments.write):
        parser.error(f"the parts are {', '.join(SECTIONS)}, and --write needs them all")

    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # as `teqa` sets it, before numpy is imported
    compileall.compile_dir(ROOT / "teqa_gui", quiet=1)  # as installing does
    from benchmarks.speed.inputs import FULL_SIZES, SMALL_SIZES
    from teqa_gui.measures.warm_up import warm_up

    warm_up()
    blocks = []
    for name in arguments.parts or SECTIONS:
        module = importlib.import_module(f"{__package__}.{name}")
        with tempfile.TemporaryDirectory() as temp_directory:
            for block in module.run_section(
                SMALL_SIZES if arguments.small else FULL_SIZES, Path(temp_directory)
            ):
                print(block, end="\n\n", flush=True)
                blocks.append(block)
    if arguments.write:
        preamble, _ = PAGE_PATH.read_text("utf-8").split(HEADING)
        PAGE_PATH.write_text(f"{preamble}{HEADING}\n" + "\n\n".join(blocks) + "\n", "utf-8")


if __name__ == "__main__":
    main()
