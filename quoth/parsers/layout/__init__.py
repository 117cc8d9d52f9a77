"""From words that stand on a page to text in reading order, whether a PDF or OCR gave them."""
