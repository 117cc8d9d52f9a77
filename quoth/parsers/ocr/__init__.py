"""From a picture to words with boxes, by the PP-OCR models that rapidocr ships."""
