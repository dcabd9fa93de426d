"""Text extraction from PDF reports."""

import io

import pypdf


def extract_page_texts(pdf):
    """Return the text of each page, with whitespace collapsed to single spaces."""
    return [
        " ".join(page.extract_text().split()) for page in pypdf.PdfReader(io.BytesIO(pdf)).pages
    ]
