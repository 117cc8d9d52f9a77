"""From the bytes of a file to a `Document`. Libraries read each format, and Quoth mends what they would lose."""
