"""Writes an encoder's early exits: python scripts/fit_exits.py DATA MODEL LAYER

DATA is a folder of the public sets, in SQuAD's format. Only their texts and questions are used, and only those that no
figure is reported on: each probe is a ridge regression on the model's own logits. LAYER is the first after which the
answer stands out, which is the 8th for deepset/roberta-base-squad2.
"""

import json
import random
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import question_sets
import torch
from torch import Tensor

from quoth import Quoth
from quoth.calibration import pack_probe
from quoth.engine.bert import BertRunner
from quoth.engine.exits import probed, summary
from quoth.engine.sequences import ForwardRequest
from quoth.evaluation.data import Example

EXITS = Path(__file__).parents[1] / "quoth/engine/exits.json"
_TOKENS = 16  # of each window: so many of the likeliest, which matter most, and as many others


class Ridge:
    def __init__(self, penalty: float) -> None:
        self._penalty, self._rows, self._logits = penalty, list[Tensor](), list[Tensor]()

    def add(self, rows: Tensor, logits: Tensor) -> None:
        self._rows.append(torch.nn.functional.pad(rows, (0, 1), value=1))
        self._logits.append(logits)

    def fit(self) -> Tensor:
        rows, logits = (torch.cat(each).double().numpy() for each in (self._rows, self._logits))
        weights = np.linalg.solve(rows.T @ rows + self._penalty * np.eye(rows.shape[1]), rows.T @ logits)
        return torch.from_numpy(weights.T).float()


def questions(data: Path) -> Iterator[Example]:
    """Contracts, papers, and short texts of several kinds."""
    chance = random.Random(0)
    for name, texts, each in (("cuad", 70, 4), ("covidqa", 20, 2)):
        for group in question_sets.contexts(data, name, tuning=True)[:texts]:
            yield from chance.sample(group, min(each, len(group)))
    yield from chance.sample(question_sets.for_fitting(data), 900)


def main(data: Path, name: str, layer: int) -> None:
    model, probes = Quoth(name, early_exit=False), {"tokens": Ridge(30), "none": Ridge(0.3), "last": Ridge(30)}
    engine, chance = model._runtime.engine, torch.Generator().manual_seed(0)
    runner = engine.runner
    assert isinstance(runner, BertRunner)
    last, windows = runner.layers - 1, list[tuple[Tensor, Tensor]]()

    def observed(request: ForwardRequest) -> Tensor:
        hidden, states = runner.embedded(request), []
        for layers in (range(layer), range(layer, last), range(last, last + 1)):
            hidden = runner.through(layers, hidden, [len(hidden)])
            states.append(hidden[request.wanted])
        logits = runner.head(states[2])
        likeliest = logits[1:].amax(1).topk(min(_TOKENS, len(logits) - 1)).indices
        at = 1 + torch.cat([likeliest, torch.randint(len(logits) - 1, (_TOKENS,), generator=chance)])
        probes["tokens"].add(states[0][at], logits[at])
        probes["none"].add(states[0][:1], logits[:1])
        probes["last"].add(states[1][at], logits[at])
        windows.append((states[0][1:].half(), logits[1:].logsumexp(0)))
        return logits.T

    runner.run = lambda requests: [*map(observed, requests)]  # type: ignore[method-assign]
    for example in questions(data):
        model.answer(example.question, example.context)
    weights, of_windows = {key: probe.fit() for key, probe in probes.items()}, Ridge(1)
    for rows, sums in windows:
        of_windows.add(summary(probed(rows.float(), weights["tokens"])), sums[None])
    fitted = {"model": name, "fingerprint": engine.facts.fingerprint, "layer": layer}
    others = [each for each in json.loads(EXITS.read_text()) if each["model"] != name]
    fitted |= {key: pack_probe(each.numpy()) for key, each in (weights | {"window": of_windows.fit()}).items()}
    EXITS.write_text(json.dumps([*others, fitted], indent=2) + "\n")


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]))
