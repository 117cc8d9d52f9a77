"""`quoth train`: learning fields from labelled documents. An endpoint never loads this."""
