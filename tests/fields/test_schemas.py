"""Fields as a JSON Schema, a Pydantic model or a ready set."""

import datetime
import enum
from decimal import Decimal
from typing import Literal

import pytest
from pydantic import BaseModel, ConfigDict, Field
from support.samples import MEDIUM, ROBERTA, ROOT

from quoth import InputError, Quoth, ValidationError, answers_of
from quoth.fields import READY_SETS, parse_fields

INVOICE = ROOT / "docs/examples/invoice.pdf"


class Currency(enum.Enum):
    POUNDS, EUROS = "GBP", "EUR"


class Line(BaseModel):
    description: str
    amount: Decimal = Field(description="What is its amount?")


class Invoice(BaseModel):
    model_config = ConfigDict(strict=True)
    number: str = Field(description="What is the invoice number?", alias="invoiceNumber")
    due: datetime.date = Field(description="When is it due?")
    total: Decimal = Field(description="What is the total due?", json_schema_extra={"checks": {"sum": "net"}})
    net: float | None = Field(None, description="What is the total due?")
    iban: str | None = Field(description="What is the IBAN?", json_schema_extra={"format": "iban"})
    term: datetime.timedelta = Field(datetime.timedelta(0), description="How long is the warranty?")
    lines: list[Line] = Field(description="What are the line items?")


@pytest.fixture
def model_of(real, monkeypatch):
    def load(name):
        monkeypatch.setattr("quoth.api.Runtime", lambda *_: real(name)._runtime)
        return Quoth()

    return load


def test_a_model_gives_a_validated_instance_with_its_quotes_within_reach(model_of):
    invoice = model_of(ROBERTA).extract(INVOICE, Invoice)
    assert isinstance(invoice, Invoice) and (invoice.number, invoice.due) == ("N4711", datetime.date(2025, 4, 2))
    assert (invoice.total, invoice.iban, sum(each.amount for each in invoice.lines)) == (Decimal(1248), None, 1040)
    total, first = answers_of(invoice)["total"], answers_of(invoice.lines[0])["amount"]
    assert (total.answer, total.page, len(total.boxes), answers_of(invoice)["number"].answer) == (
        "£1,248.00",
        1,
        1,
        "N4711",
    )
    assert first == answers_of(invoice)["lines"][0]["amount"] and first.value["amount"] == invoice.lines[0].amount
    with pytest.raises(InputError, match="no copy"):
        answers_of(invoice.model_copy())


def test_choices_come_back_as_the_models_own_values(model_of):
    class Payment(BaseModel):
        currency: Currency = Field(description="In which currency was it paid?")
        parts: Literal[1, 2, 3] = Field(description="In how many parts was it paid?")
        late: bool = Field(description="Was it paid late?")

    found = model_of(MEDIUM).extract("It was paid late, in EUR, in 2 parts.", Payment, handle_impossible_answer=False)
    said = {name: each.value for name, each in answers_of(found).items()}
    assert (found.currency.value, found.parts, found.late) == (
        said["currency"],
        int(said["parts"]),
        said["late"] == "yes",
    )


def test_what_is_not_valid_is_named_and_nothing_is_lost(model_of):
    class Strict(BaseModel):
        number: str = Field(description="What is the invoice number?", pattern="^X")
        iban: str = Field(description="What is the IBAN?", json_schema_extra={"format": "iban"})

    with pytest.raises(ValidationError, match=r"`number` is 'N4711'.* `iban` was not found.*\| None") as caught:
        model_of(ROBERTA).extract(INVOICE, Strict)
    assert caught.value.answers["number"].answer == "N4711"


def schema(**properties):
    return {"type": "object", "properties": properties, "$defs": {"Loop": {"$ref": "#/$defs/Loop"}}}


@pytest.mark.parametrize(
    ("given", "field"),
    [
        ({"type": "string"}, "What is the due date?"),
        ({"type": ["string", "null"], "format": "date", "description": "When?"}, {"question": "When?", "type": "date"}),
        ({"type": "number", "description": "What is the tax rate?"}, {"type": "number"}),
        ({"type": "number", "description": "What is the fee?"}, {"type": "money"}),
        ({"type": "integer"}, {"type": "number"}),
        ({"type": "boolean"}, {"choices": ["yes", "no"]}),
        ({"oneOf": [{"const": "a"}, {"const": 2}]}, {"choices": ["a", "2"]}),
        ({"type": "array", "items": {"enum": ["a", "b", None]}}, {"choices": ["a", "b"], "many": True}),
        ({"type": "array", "items": schema(name={})}, {"columns": {"name": "What is the name?"}}),
    ],
)
def test_a_property_is_a_field(given, field):
    found = parse_fields("fields", schema(dueDate=given))["dueDate"].to_json()
    assert found == field if isinstance(field, str) else found == {"question": found["question"]} | field


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (schema(city={}), "`fields.x` is an object"),
        ({"type": "string", "format": "date-time"}, "`fields.x` has the format date-time"),
        ({"anyOf": [{"type": "string"}, {"type": "boolean"}]}, "`fields.x` may be one of several types"),
        ({"type": "array", "prefixItems": [{}]}, "`fields.x` is a list with no one type"),
        ({"type": "array", "items": {"type": "array"}}, "`fields.x` is a list within a list"),
        ({"type": "array", "items": schema(y={"type": "array"})}, "`fields.x.y` is a list within a row"),
        ({"$ref": "https://example.com/a.json"}, "`fields.x` refers to 'https://example.com/a.json'"),
        ({"$ref": "#/$defs/Loop"}, "`fields.x` refers to itself"),
        (True, "`fields.x` must be an object"),
    ],
)
def test_what_cannot_be_mapped_is_refused_by_name(handler, given, message):
    with pytest.raises(InputError, match=message):
        handler({"inputs": {"context": "A text.", "fields": schema(x=given)}})


def test_a_small_schema_cannot_stand_for_a_huge_one():
    many = {f"p{at}": {"$ref": "#/$defs/Rows"} for at in range(500)}
    rows = {"type": "array", "items": {"properties": {f"c{at}": {} for at in range(60)}}}
    with pytest.raises(InputError, match="too large once its references are followed"):
        parse_fields("fields", {"properties": many, "$defs": {"Rows": rows}})


@pytest.mark.parametrize("fields", [{"type": "What type?", "properties": {"question": "Which?"}}, {"type": "object"}])
def test_fields_may_have_a_schemas_names(fields):
    assert parse_fields("fields", fields).keys() == fields.keys()


@pytest.mark.parametrize("name", READY_SETS)
def test_a_ready_set_is_stored_as_it_is_read(name):
    fields = parse_fields("fields", name)
    assert parse_fields("fields", {key: each.to_json() for key, each in fields.items()}) == fields


def test_the_invoice_set_reads_an_invoice(model_of):
    found = model_of(ROBERTA).extract(INVOICE, "invoice")
    assert [found[name].value["amount"] for name in ("subtotal", "tax", "total")] == [1040, 208, 1248]
    assert len(found["lines"]) == 3 and not found["total"].warning
    with pytest.raises(InputError, match="invoice, receipt, contract"):
        model_of(ROBERTA).extract(INVOICE, "invoices")
