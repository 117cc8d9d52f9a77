"""`quoth train --tune`: tuning the reader itself, with a LoRA. An endpoint never loads this."""
