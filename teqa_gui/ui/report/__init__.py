"""The Report tab, which previews and issues reports."""
