"""Model cards, and the results that `quoth eval` writes into them."""

import re
from pathlib import Path
from typing import Any

from huggingface_hub import EvalResult, ModelCard

from ..errors import InputError

_METRICS = {
    "exact_match": "Exact match",
    "f1": "F1",
    "exact_quotes": "Exact quotes, %",
    "calibration_error": "Calibration error",
}
_NO_RESULTS = "None yet. `quoth eval FILE.json --model FOLDER --card FOLDER/README.md` writes them here."


def replace_section(text: str, name: str, content: str) -> str:
    """Replaces what stands between `<!-- name -->` and `<!-- /name -->`."""
    before, opening, rest = text.partition(f"<!-- {name} -->")
    _, closing, after = rest.partition(f"<!-- /{name} -->")
    if not closing:
        raise InputError(f"The card has no place for its {name}. Add the lines <!-- {name} --> and <!-- /{name} -->.")
    return f"{before}{opening}\n{content}\n{closing}{after}"


def _as_words(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|])", r"\\\1", " ".join(text.split()))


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
        lines.append("| " + " | ".join(_as_words(str(cell)) for cell in cells) + " |")
    return "\n".join(lines) if rows else _NO_RESULTS


def _with_results(card: Any, results: list[EvalResult]) -> str:
    card.data.eval_results, card.data.model_name = results or None, "Quoth" if results else None
    card.text = replace_section(card.text, "results", _table(results))
    return str(card)


def read_card(file: Path) -> Any:
    try:
        card = ModelCard(file.read_text("utf-8"))
    except Exception as error:  # YAML's errors, and the Hub's
        raise InputError(f"{file} is not a model card that can be read ({error}). Fix its front matter.") from None
    replace_section(card.text, "results", "")
    return card


def check_subject(card: Any, fingerprint: str, model: str) -> None:
    if (card.data.get("quoth_weights") or card.data.base_model) not in (fingerprint, model):
        raise InputError(f"That card is not about the weights of {model}. Run `quoth bundle` to get one that is.")


def write_results(file: Path, report: dict[str, Any]) -> None:
    """Adds a report's figures, in place of earlier ones on the same data."""
    card, name = read_card(file), report["dataset"]
    check_subject(card, report["fingerprint"], report["model"])
    results = [result for result in card.data.eval_results or [] if result.dataset_name != name]
    facts = {key: report[key] for key in ("questions", "precision", "template")}
    for metric in _METRICS.keys() & report.keys():
        value = round(report[metric], 3 if metric == "calibration_error" else 1)
        results.append(EvalResult("question-answering", name, name, metric, value, dataset_args=dict(facts)))
    results.sort(key=lambda result: (result.dataset_name, result.metric_type))
    file.write_text(_with_results(card, results), "utf-8")


def card_for(
    template: Path, name: str, hub_id: str | None, fingerprint: str | None, license_: str | None, *, keep: bool
) -> str:
    """The project's card, about this model. Its results stay only with `keep`."""
    card = read_card(template)
    card.data.base_model, card.data.license, card.data["quoth_weights"] = hub_id, license_, fingerprint
    terms = f"Its licence is {_as_words(license_)}." if license_ else "Its own card names no licence: ask its maker."
    card.text = replace_section(card.text, "model", f"The model is {_as_words(name)}. {terms}")
    return _with_results(card, (card.data.eval_results or []) if keep else [])
