"""Free text: sampling, decoding and stopping."""
