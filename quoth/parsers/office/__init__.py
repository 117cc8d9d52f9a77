"""DOCX, XLSX and PPTX, by anydoc."""
