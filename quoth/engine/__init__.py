"""Forward passes, with their attention caches.

A `TokenSequence` is a trunk of tokens, with branches that see only their own ancestors (tree attention). `families.py`
chooses its runner: `llama` or `bert` in 8-bit on a CPU; `packed`, which is transformers' model with Quoth's attention;
`stock` for any other causal model; or `pairs` for any other encoder. Prefill follows a prompt's parts, and the prefix
cache finds a block only by the parts that made it, so a hit is bit for bit what prefill would give.
"""
