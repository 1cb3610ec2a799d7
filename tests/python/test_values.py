"""Values to text and back: the shared cases, type hints, and what is refused."""

import json
import random
import subprocess
import sys
from array import array
from collections import OrderedDict, deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta, timezone
from decimal import Decimal
from enum import Enum, Flag
from pathlib import Path
from typing import Annotated, Any, Generic, Literal, NamedTuple, NewType, TypedDict, TypeVar
from uuid import UUID
from zoneinfo import ZoneInfo

import pydantic
import pytest
from support import ROOT

from pawl import BusinessError, InvalidArgumentError, StoredError
from pawl.values import Signature, decode, decode_error, decode_listing, encode, encode_error

CASES = json.loads((ROOT / "tests/values/cases.json").read_text(encoding="utf-8"))["cases"]
T = TypeVar("T")


def back(value, hint=Any):
    return decode(encode(value, "x"), "x", hint)


def refusal(call, *args):
    with pytest.raises(InvalidArgumentError) as caught:
        call(*args)
    return str(caught.value)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_the_shared_cases(case):
    text, own = case["text"], case["python"]
    if "refuses" in own:
        message = refusal(decode, f'{{"a":[{text}]}}', "x")
        assert message.startswith("Cannot read x: a[0] ") and own["refuses"] in message
        assert decode_listing(text) == json.loads(text)
        return
    value, expected = decode(text, "x"), eval(own["reads"], {**globals(), "array": array, "StoredError": StoredError})
    assert type(value) is type(expected)
    assert value == expected if isinstance(value, set) else repr(value) == repr(expected)
    assert encode(expected, "x") == own.get("writes", text)


class Color(Enum):
    RED = "red"
    PAIR = (1, 2)


class Access(Flag):
    READ = 1
    WRITE = 2


@dataclass(frozen=True)
class Line:
    sku: str
    price: Decimal = Decimal(0)


@dataclass
class Order:
    lines: list[Line]
    parent: "Order | None" = None
    tags: set[str] = field(default_factory=set)


@dataclass
class Box(Generic[T]):
    item: T


@dataclass
class LineBox(Box[Line]):
    count: int = 0


@dataclass
class Cents:
    amount: int
    label: str = field(init=False)

    def __post_init__(self):
        if self.amount < 0:
            raise ValueError("it is negative")
        self.amount *= 100
        self.label = "cents"


@dataclass
class Cat:
    name: str


@dataclass
class Dog:
    name: str


@dataclass
class Puppy(Dog):
    age: int = 0


class Point(NamedTuple):
    x: float
    color: Color = Color.RED


class Row(TypedDict):
    id: UUID
    at: Point


class Account(pydantic.BaseModel, extra="allow"):
    user_id: int = pydantic.Field(alias="userId")
    name: str = pydantic.Field("", serialization_alias="shownName")
    site: pydantic.HttpUrl | None = None
    blob: bytes = b""
    due: date | None = None
    cat: Cat | None = None


class Strict(pydantic.BaseModel, strict=True):
    pair: tuple[int, Color]


class Guarded(pydantic.BaseModel):
    password: pydantic.SecretStr | None = None
    hidden: int = pydantic.Field(0, exclude=True)
    inner: Strict | None = None
    _note: str = ""


@pydantic.dataclasses.dataclass
class Price:
    amount: Decimal = pydantic.Field(alias="netAmount")
    site: pydantic.HttpUrl | None = None


@pydantic.dataclasses.dataclass
class Scaled:
    cents: Annotated[int, pydantic.AfterValidator(lambda euros: euros * 100)]


class Stricter(Strict):
    more: int = 1


LEAVES = [
    (int, [0, -7, 2**53, -(10**30)]),
    (float, [0.1, -0.0, 1e300, 2.0, float("inf")]),
    (str, ["", "é😀", "\0", "\ud800", "$pawl", '{"$pawl":"undefined"}']),
    (bool, [True, False]),
    (bytes, [b"", b"\0\xff"]),
    (date, [date.min, date.max]),
    (time, [time(), time(23, 59, 59, 1)]),
    (timedelta, [timedelta(0), timedelta.max, timedelta.min, timedelta(microseconds=-1)]),
    (Decimal, [Decimal("1.10"), Decimal("-1E+40")]),
    (UUID, [UUID(int=7)]),
    (Path, [Path("/a/b")]),
    (Color, list(Color)),
    (Access, [Access.READ | Access.WRITE]),
    (Line, [Line("a", Decimal("0.10"))]),
    (Point, [Point(1.5, Color.PAIR)]),
    (
        datetime,
        [
            datetime(2030, 1, 31, 8, tzinfo=timezone.utc).replace(tzinfo=None),
            datetime(2030, 1, 1, 0, 0, 0, 1, timezone(-timedelta(minutes=30))),
            datetime(2030, 10, 27, 2, 30, tzinfo=ZoneInfo("Europe/Paris"), fold=1),
            datetime(2030, 3, 31, 2, 30, tzinfo=ZoneInfo("Europe/Paris")),
            datetime(1800, 1, 1, tzinfo=ZoneInfo("Europe/Paris")),
        ],
    ),
]


def random_type(chance, depth):
    """A hint, and a function that makes values of it."""
    leaf, values = chance.choice(LEAVES)
    if depth == 0:
        return leaf, lambda: chance.choice(values)
    hint, make = random_type(chance, depth - 1)

    def some():
        return range(chance.randrange(3))

    return chance.choice(
        [
            (list[hint], lambda: [make() for _ in some()]),
            (tuple[hint, ...], lambda: tuple(make() for _ in some())),
            (tuple[hint, leaf], lambda: (make(), chance.choice(values))),
            (dict[leaf, hint], lambda: {chance.choice(values): make() for _ in some()}),
            (frozenset[leaf], lambda: frozenset(chance.choice(values) for _ in range(chance.randrange(2)))),
            (hint | None, lambda: make() if chance.random() < 0.7 else None),
            (Box[hint], lambda: Box(make())),
        ]
    )


def test_random_values_come_back_by_their_hints():
    for seed in range(1500):
        hint, make = random_type(random.Random(seed), seed % 4)
        value = make()
        assert repr(back(value, hint)) == repr(value), f"seed {seed}: {hint}"


@pytest.mark.parametrize(
    ("value", "hint"),
    [
        (Order([Line("a")], Order([]), {"x", "y"}), Order),
        (LineBox(Line("a"), 2), LineBox),
        (Cents(3), Cents),
        ({"id": UUID(int=1), "at": Point(1.0), "more": 1}, Row),
        ({Line("a"), Line("b")}, set[Line]),
        (Puppy("a"), Cat | Puppy),
        (Cat("a"), Puppy | Cat),
        ("2030-01-31", date | str),
        (1, float | int),
        (Color.RED, Literal[Color.RED, 1]),
        (Line("a"), Annotated[NewType("Item", Line), []]),
        (deque([Color.RED]), deque[Color]),
        (OrderedDict(a=[Color.RED]), OrderedDict[str, Sequence[Color]]),
        (Account(userId=2**60, site="https://example.com", blob=b"\xff", due=date.max, cat=Cat("c"), x=1), Account),
        (Account(userId=1, name="kept"), Account),
        (Price(netAmount=Decimal(1), site="https://example.com"), Price),
        (Guarded(inner=Strict(pair=(1, Color.RED))), Guarded),
    ],
    ids=lambda part: type(part).__name__,
)
def test_a_hint_gives_the_value_back(value, hint):
    result = back(value, hint)
    assert result == value and type(result) is type(value)


def test_records_are_plain_json():
    assert encode(Box([Point(1.5), UUID(int=0)]), "x") == f'{{"item":[[1.5,"red"],"{UUID(int=0)}"]}}'
    aliased = pydantic.create_model("Aliased", user_id=(int, pydantic.Field(alias="userId")))
    assert encode(aliased(userId=1), "x") == '{"userId":1}'


@pytest.mark.parametrize(
    ("text", "hint", "value"),
    [
        ("2", float, 2.0),
        ("2.0", int, 2),
        ("1152921504606847000", float, 2.0**60),
        ('"19.90"', Decimal, Decimal("19.90")),
        ('"2030-01-31T08:00:00Z"', datetime, datetime(2030, 1, 31, 8, tzinfo=timezone.utc)),
        ("[0.1,1.000000000000000001]", list[Decimal], [Decimal("0.1"), Decimal("1.000000000000000001")]),
        ('{"netAmount":12345678901234567.89}', Price, Price(netAmount=Decimal("12345678901234567.89"))),
        ('"P1DT2H"', timedelta, timedelta(hours=26)),
        ('{"7":"red"}', Mapping[int, Color], {7: Color.RED}),
        ('{"x":1}', Point, Point(1.0)),
        (" [1] ", frozenset[int], frozenset([1])),
    ],
)
def test_plain_json_is_taken_where_nothing_is_lost(text, hint, value):
    assert repr(decode(text, "x", hint)) == repr(value)


@pytest.mark.parametrize(
    ("text", "hint", "words"),
    [
        ('"1"', int, "it is a str, not int"),
        ("true", int, "it is a bool, not int"),
        ("1.5", int, "it is a float, not int"),
        ("1", bool, "it is an int, not bool"),
        ("true", Access, "it is a bool that is not in Access"),
        ("9007199254740993", float, "it is an int that a float would round"),
        ('{"$pawl":"Date","value":"2030-01-31T08:00:00Z"}', date, "it is a datetime, not date"),
        ('{"lines":[{"sku":1}]}', Order | None, "lines[0].sku is an int, not str"),
        ('{"lines":[{}]}', Order, "lines[0].sku is missing, and Line needs it"),
        ('{"name":"a","age":1}', Dog, "age is not a field of Dog"),
        ('{"name":"a"}', Cat | Dog, "it fits Cat and Dog alike"),
        ('{"amount":-1}', Cents, "it is refused by Cents: it is negative"),
        ("[1.0,1.000000000000000001]", list[Decimal], "[0] is a number that only its last digits tell"),
        ('{"netAmount":1.000000000000000001,"x":1.0}', Price, "netAmount is a number that only its last digits tell"),
        ("[1,1]", set[int], "it has a member twice"),
        ("[1]", tuple[int, int], "it has 1 members, not 2"),
        ("null", int | str, "it is None, not int | str"),
        ('[{"userId":"x"}]', list[Account], "[0].userId does not fit Account"),
        ('[{"$pawl":"ref","id":1}]', Any, "[0] is a reference to an object that is not in this value"),
    ],
)
def test_a_value_that_does_not_fit_is_refused_with_its_field(text, hint, words):
    assert refusal(decode, text, "x", hint).startswith(f"Cannot read x: {words}")


def test_a_model_converts_as_it_declares():
    assert decode('{"userId":"12"}', "x", Account).user_id == 12
    assert refusal(decode, '{"pair":["12","red"]}', "x", Strict).startswith("Cannot read x: pair")


def with_note():
    model = Guarded()
    model._note = "lost"
    return model


@pytest.mark.parametrize(
    ("value", "words"),
    [
        ({"a": [1, Box(print)]}, "a[1].item is a builtin_function_or_method"),
        ([object()], "[0] is an object. Use plain data"),
        ({"a": iter([])}, "a is a list_iterator"),
        ({object(): 1}, "it has a key that is an object"),
        ({"red": 1, Color.RED: 2}, "it has two keys that are written alike"),
        ([time(tzinfo=timezone.utc)], "[0] is a time with a zone"),
        ("\ud83d" + "\ude00", "it has a pair of surrogates"),
        (Guarded(password="hunter2"), "password is a secret"),
        (Guarded(hidden=1), "hidden would come back changed"),
        (Scaled(1), "cents would come back changed"),
        (with_note(), "_note would come back changed"),
        (Guarded(inner=Stricter(pair=(1, Color.RED))), "inner would come back as Strict, not Stricter"),
    ],
    ids=range(12),
)
def test_what_cannot_be_stored_is_refused_with_its_field(value, words):
    assert refusal(encode, value, "x").startswith(f"Cannot store x: {words}")


def test_a_cycle_is_kept_and_a_shared_object_stays_shared_when_read():
    order = Order([])
    order.parent = order
    result = back([order, order], list[Order])
    assert result[0] is result[1] is result[0].parent
    first, second = decode('[{"$pawl":"shared","id":1,"value":{"name":"a"}},{"$pawl":"ref","id":1}]', "x", list[Cat])
    assert first is second


def nested(depth, leaf):
    for _ in range(depth):
        leaf = [leaf]
    return leaf


def test_the_limits():
    limit = sys.getrecursionlimit()
    text = encode(nested(2047, 1), "x")
    assert encode(decode(text, "x"), "x") == text == "[" * 2047 + "1" + "]" * 2047
    assert refusal(encode, nested(2048, 1), "x") == "Cannot store x: it is nested more than 2048 deep"
    assert refusal(encode, nested(2047, b""), "x") == "Cannot store x: it is nested more than 2048 deep"
    assert sys.getrecursionlimit() == limit
    for large in ("é" * (16 << 20), [["x" * 100_000] * 1000] * 1000):
        assert refusal(encode, large, "x") == "Cannot store x: it is larger than 32 MiB of JSON"


def test_a_set_has_the_same_text_in_every_process():
    code = "from pawl.values import encode; print(encode({frozenset('abc'), *'defghijk', None, 1}, 'x'))"
    texts = {
        subprocess.check_output(
            [sys.executable, "-c", code], env={"PYTHONHASHSEED": seed, "PYTHONPATH": str(ROOT / "sdk/python")}
        )
        for seed in "12"
    }
    assert len(texts) == 1


def test_arguments():
    def job(line: Line, count: int = 1, note: str = "", *, color: Color = Color.RED, **rest: UUID) -> "Box[Line]": ...

    signature, line = Signature(job), Line("a")

    def written(*args, **kwargs):
        return signature.encode_input(args, kwargs, "x")

    assert written(line) == written(line=line) == encode(line, "x")
    assert written(line, 2) == written(count=2, line=line)
    keywords = {"note": "n", "color": Color.PAIR, "id": UUID(int=1)}
    assert signature.decode_input(written(line, **keywords), "x") == ((line,), keywords)
    assert Signature(Line).decode_input('{"$pawl":"call","arguments":["a",1e-400]}', "x")[0][1] == Decimal("1e-400")
    assert signature.decode_result(encode(Box(line), "x"), "x") == Box(line)
    assert refusal(written) == "Cannot store x: missing a required argument: 'line'"
    assert refusal(signature.decode_input, written(line, "2"), "x") == "Cannot read x: count is a str, not int"
    assert refusal(signature.decode_input, None, "x") == "Cannot read x: line is None, not Line"
    assert Signature(lambda: None).decode_input('{"a":1}', "x") == ((), {})
    assert Signature(lambda data: None).decode_input('{"$pawl":"call","data":7,"arguments":[]}', "x") == ((7,), {})


def test_a_hint_that_cannot_be_resolved_is_named():
    def job(order: "Unheard"): ...  # noqa: F821

    assert "order has a type hint that cannot be resolved" in refusal(Signature(job).decode_input, "1", "x")


class PaymentFailed(BusinessError):
    pass


class CardRefused(PaymentFailed):
    def __init__(self, amount):
        super().__init__(f"{amount} is too much", code=51)
        self.amount = amount


def test_a_business_error_comes_back_as_its_class():
    error = CardRefused(Decimal(7))
    error.__cause__ = KeyError("card")
    text = encode_error(error, "x")
    result = decode_error(text)
    assert (type(result), str(result), result.code, result.amount) == (CardRefused, "7 is too much", 51, Decimal(7))
    assert result.__cause__.name == "KeyError"
    assert encode_error(result, "x") == text


def test_an_error_names_only_classes_that_the_program_has_defined():
    result = decode_error('{"name":"Expired","message":"m","classes":["Expired","PaymentFailed"]}')
    assert (type(result), result.name) == (PaymentFailed, "Expired")
    assert type(decode_error('{"name":"SystemExit","classes":["SystemExit"]}')) is BusinessError


def test_a_cause_that_cannot_be_stored_loses_its_details_only():
    error = BusinessError("outer")
    error.__cause__ = BusinessError("inner", data=print)
    assert str(decode_error(encode_error(error, "x")).__cause__) == "inner"
