"""Chat templates for models that ship none."""

from typing import Any

from .. import checks
from ..errors import InputError

NAMED = {
    "chatml": (
        "{% for m in messages %}{{ '<|im_start|>' ~ m.role ~ '\\n' ~ m.content ~ '<|im_end|>\\n' }}{% endfor %}"
        "{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}"
    ),
    "alpaca": (
        "{% if messages[0].role != 'system' %}"
        "{{ 'Below is an instruction that describes a task. "
        "Write a response that appropriately completes the request.\\n\\n' }}{% endif %}"
        "{% for m in messages %}"
        "{{ {'user': '### Instruction:\\n', 'assistant': '### Response:\\n'}.get(m.role, '') ~ m.content ~ '\\n\\n' }}"
        "{% endfor %}{% if add_generation_prompt %}{{ '### Response:\\n' }}{% endif %}"
    ),
}
ALPACA_STOP_STRINGS = ("### Instruction:", "### Input:", "### Response:", "### End")


def check_chat_template(name: str, value: Any) -> str:
    if checks.text(name, value) not in ("auto", *NAMED) and not ("{%" in value and "messages" in value):
        raise InputError(
            f"`{name}` must be auto, chatml, alpaca, or a Jinja template over `messages`, "
            f"but it is {checks.describe(value)}."
        )
    return str(value)
