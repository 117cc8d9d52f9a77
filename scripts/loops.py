"""Counts the loop guard's false alarms on real text: python scripts/loops.py FILE_OR_FOLDER...

Each .py, .md or .rst file, and each context of a SQuAD-format .json file, is cut into replies of 1,024 tokens.
"""

import sys
from collections.abc import Iterator
from pathlib import Path

from transformers import AutoTokenizer

from quoth.evaluation.data import load_examples
from quoth.generation.loops import LoopGuard

REPLY, MOST_CHARACTERS = 1024, 12_000


def texts(path: Path) -> Iterator[str]:
    for file in sorted(path.glob("*")) if path.is_dir() else [path]:
        if file.suffix == ".json":
            yield "\n".join(dict.fromkeys(example.context for example in load_examples(file)))
        elif file.suffix in (".py", ".md", ".rst"):
            yield file.read_text(errors="replace")[:MOST_CHARACTERS]


def main(paths: list[str]) -> None:
    tokenizer = AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct").backend_tokenizer
    words = tokenizer.decode_batch([[id_] for id_ in range(tokenizer.get_vocab_size())])
    for path in paths:
        replies = alarms = 0
        for ids in (tokenizer.encode(text).ids for text in texts(Path(path))):
            for start in range(0, len(ids), REPLY):
                guard = LoopGuard()
                replies += 1
                alarms += any(guard.add(id_, words[id_]) for id_ in ids[start : start + REPLY])
        print(f"{path}: {alarms} alarms in {replies} replies")


if __name__ == "__main__":
    main(sys.argv[1:])
