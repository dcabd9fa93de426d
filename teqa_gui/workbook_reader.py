"""Conversion of Excel and OpenDocument workbooks to CSV text."""

import csv
import io

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    PasswordError,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from teqa_gui.errors import TeqaError


def convert_sheets_to_csv(data: bytes) -> dict[str, str]:
    """Return each visible worksheet by name, as CSV text with one line per row."""
    try:
        with CalamineWorkbook.from_filelike(io.BytesIO(data)) as workbook:
            return {
                sheet.name: _format_sheet(
                    workbook.get_sheet_by_name(sheet.name, load_merged_cells=False)
                )
                for sheet in workbook.sheets_metadata
                if (sheet.typ, sheet.visible) == (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
            }
    except PasswordError as error:
        raise TeqaError("The workbook has a password. Save a copy without one.") from error
    except CalamineError as error:
        raise TeqaError(
            "The file is not an xlsx, xls or ods workbook, or is damaged or has a password."
        ) from error


def _format_sheet(sheet: CalamineSheet) -> str:
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    csv.writer(text := io.StringIO()).writerows(map(_format_cell, row) for row in rows)
    return text.getvalue()


def _format_cell(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:.15g}"  # the precision that a spreadsheet shows
    return " ".join(str(cell.value if isinstance(cell, CellError) else cell).splitlines())
