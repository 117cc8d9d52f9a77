"""`quoth train`: learning fields from labelled documents, and tuning the reader. An endpoint never loads this."""
