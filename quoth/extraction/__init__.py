"""From a document and a field to an answer: choosing the extractor, and deciding on its reply."""
