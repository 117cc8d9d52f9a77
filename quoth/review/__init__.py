"""`quoth review`: checking a folder's documents in the browser, while the model learns from each correction."""
