"""Model cards, and the results that `quoth eval` writes into them."""

import re
from pathlib import Path
from typing import Any

from huggingface_hub import EvalResult, ModelCard

from ..calibration import same_weights
from ..errors import InputError
from ..writing import replace_file
from .wording import as_in

_METRICS = {
    "exact_match": "Exact match",
    "f1": "F1",
    "exact_quotes": "Exact quotes, %",
    "calibration_error": "Calibration error",
}
# The settings that a card's results depend on.
SHAPE_RESULTS = (
    "template",
    "quantization",
    "kernel",
    "dtype",
    "chat_template_kwargs",
    "parameters",
    "calibration",
    "tokenizer",
    "embedding_model",
    "learnt",
)
_FACTS = ("questions", "precision", "template")
_NO_RESULTS = "None yet. `quoth eval FILE.json --model FOLDER --card FOLDER/README.md` writes them here."


def replace_section(text: str, name: str, content: str) -> str:
    """Replaces what stands between `<!-- name -->` and `<!-- /name -->`."""
    before, opening, rest = text.partition(f"<!-- {name} -->")
    _, closing, after = rest.partition(f"<!-- /{name} -->")
    if not closing:
        raise InputError(f"The card has no place for its {name}. Add the lines <!-- {name} --> and <!-- /{name} -->.")
    return f"{before}{opening}\n{content}\n{closing}{after}"


def _section(text: str, name: str) -> str:
    return text.partition(f"<!-- {name} -->")[2].rpartition(f"<!-- /{name} -->")[0].strip()


def as_words(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|])", r"\\\1", " ".join(text.split()))


def with_training(text: str, summary: str) -> str:
    """The card with what `quoth train` found, or with no word of it if `summary` is empty."""
    section = f"## Training\n\n<!-- training -->\n{summary}\n<!-- /training -->\n\n" if summary else ""
    text = re.sub(r"(?s)(?:## Training\s+)?<!-- training -->.*<!-- /training -->\s*", "", text)
    before, heading, after = text.partition("## Results")
    return before + section + heading + after if heading or not section else f"{text.rstrip()}\n\n{section}"


def _table(results: list[EvalResult]) -> str:
    rows: dict[str, dict[str, Any]] = {}
    for result in results:
        rows.setdefault(result.dataset_name, {**(result.dataset_args or {})})[result.metric_type] = result.metric_value
    lines = [
        "| Data | Questions | Precision | " + " | ".join(_METRICS.values()) + " |",
        "|---" * (3 + len(_METRICS)) + "|",
    ]
    for name, row in rows.items():
        cells = (name, *(row.get(key, "") for key in ("questions", "precision", *_METRICS)))
        lines.append("| " + " | ".join(as_words(str(cell)) for cell in cells) + " |")
    return "\n".join(lines) if rows else _NO_RESULTS


def _own_results(card: Any) -> list[EvalResult]:
    return [result for result in card.data.eval_results or [] if set(result.dataset_args or ()) == set(_FACTS)]


def _other_results(card: Any) -> list[EvalResult]:
    return [result for result in card.data.eval_results or [] if result not in _own_results(card)]


def _with_results(card: Any, results: list[EvalResult]) -> str:
    """`results` take the place of those that Quoth wrote. Any others stay."""
    card.data.eval_results = [*_other_results(card), *results] or None
    card.data.model_name = (card.data.model_name or "Quoth") if card.data.eval_results else None
    card.text = replace_section(card.text, "results", _table(results))
    return str(card)


def read_card(file: Path) -> Any:
    try:
        card = ModelCard(file.read_text("utf-8"))
    except Exception as error:  # YAML's errors, and the Hub's
        raise InputError(f"{file} is not a model card that can be read ({error}). Fix its front matter.") from None
    replace_section(card.text, "results", "")
    return card


def check_identity(card: Any, fingerprint: str, model: str) -> None:
    stated = card.data.get("quoth_weights")
    if not (same_weights(stated, fingerprint) if stated else card.data.base_model == model):
        raise InputError(f"That card is not about the weights of {model}. Run `quoth bundle` to get one that is.")


def write_results(file: Path, report: dict[str, Any]) -> None:
    """Adds a report's figures, in place of earlier ones on the same data."""
    card, name = read_card(file), report["dataset"]
    check_identity(card, report["fingerprint"], report["model"])
    results = [result for result in _own_results(card) if result.dataset_name != name]
    facts = {key: report[key] for key in _FACTS}
    # The card's format joins results on one dataset, unless something tells ours from the others.
    config = "quoth" if any(result.dataset_type == name for result in _other_results(card)) else None
    for metric in _METRICS.keys() & report.keys():
        value = round(report[metric], 3 if metric == "calibration_error" else 1)
        results.append(
            EvalResult("question-answering", name, name, metric, value, dataset_config=config, dataset_args=dict(facts))
        )
    results.sort(key=lambda result: (result.dataset_name, result.metric_type))
    replace_file(file, _with_results(card, results).encode())


def card_for(
    template: Path, name: str, hub_id: str | None, fingerprint: str | None, license_: str | None, *, keep: bool
) -> str:
    """The project's card, about this model. Its results stay only with `keep`."""
    card = read_card(template)
    card.data.base_model, card.data.license, card.data["quoth_weights"] = hub_id, license_, fingerprint
    terms = f"Its licence is {as_words(license_)}." if license_ else "Its own card names no licence: ask its maker."
    card.text = replace_section(card.text, "model", f"The model is {as_words(name)}. {terms}")
    return _with_results(card, _own_results(card) if keep else [])


def carry_over(edited: Path, fresh: Path, *, same_settings: bool) -> bytes:
    """An edited card, with what Quoth wrote in it brought into line with a fresh one."""
    try:
        card, new = read_card(edited), read_card(fresh)
    except InputError:
        return edited.read_bytes()  # a card of the owner's own
    stated, weights = card.data.get("quoth_weights"), new.data.get("quoth_weights")
    training = _section(new.text, "training")
    if training != _section(card.text, "training"):
        card.text, same_settings = with_training(card.text, training), False
    if same_settings and (same_weights(stated, weights) if weights else not stated):
        return as_in(edited.read_bytes().decode(), new.text).encode()
    card.text, card.data["quoth_weights"] = as_in(card.text, new.text), weights
    if (about := _section(new.text, "model")) != _section(card.text, "model") != "":
        card.data.base_model, card.data.license = new.data.base_model, new.data.license
        card.text = replace_section(card.text, "model", about)
    return _with_results(card, _own_results(new)).encode()
