"""The `teqa measures` command."""

import argparse
import textwrap

from teqa_gui.cli.output import print_json, print_line
from teqa_gui.measures.catalogue import catalogue
from teqa_gui.measures.measure import Measure
from teqa_gui.measures.values import Task

_REFERENCE_PAGE_HEADER = (
    "# Measures\n\nGenerated from the catalogue by `teqa measures --markdown`. None of TEQA's "
    "measures has been validated on tracheoesophageal speech."
)


def configure_parser(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments to `parser`."""
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--json", action="store_true", help="one JSON object for each measure")
    output.add_argument("--markdown", action="store_true", help="the manual's reference page")


def run(arguments: argparse.Namespace) -> int:
    """Print the measure catalogue as text, JSON or Markdown. Return the exit status."""
    if arguments.markdown:
        print_line(build_reference_page())
        return 0
    for measure in catalogue().values():
        if arguments.json:
            fields = ("id", "name", "unit", "better", "meaning", "evidence", "version")
            tasks = {"tasks": sorted(measure.tasks), "on_request": sorted(measure.optional_tasks)}
            print_json({field: getattr(measure, field) for field in fields} | tasks)
        else:
            print_line(f"{measure.id}  {measure.name}  ({_format_summary(measure)})")
            for text in (measure.meaning, f"Evidence: {measure.evidence}"):
                print_line(textwrap.indent(textwrap.fill(text, 96), "    "))
    return 0


def build_reference_page() -> str:
    """Return the manual's Markdown reference page of all measures."""
    parts, group = [_REFERENCE_PAGE_HEADER], None
    for measure in catalogue().values():
        if measure.group is not group:
            group = measure.group
            parts.append(f"## {group.value}")
        parts += [
            f"### {measure.name}",
            f"`{measure.id}`: {_format_summary(measure)}.",
            measure.meaning,
            f"Evidence: {measure.evidence}",
        ]
    return "\n\n".join(parts)


def _format_summary(measure: Measure) -> str:
    tasks = [
        task.value if task in measure.tasks else f"{task.value} on request"
        for task in Task
        if task in measure.tasks | measure.optional_tasks
    ]
    return f"{measure.unit or 'no unit'}; {measure.better.description}; {', '.join(tasks)}"
