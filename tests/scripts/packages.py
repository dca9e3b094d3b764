"""Uses each package that Folkmoot adds, and each function that their native code is given."""

import datetime
import decimal
import os
import uuid
from typing import Literal

import docx
import dotenv
import jiter
import jsonschema
import pptx
import pydantic


class Item(pydantic.BaseModel):
    name: str = pydantic.Field(pattern="^[a-zé北]+$")
    count: int = pydantic.Field(1, ge=0)
    unit: Literal["kg", "g"] = "g"
    price: decimal.Decimal | None = None
    made: pydantic.PastDatetime | None = None
    page: pydantic.HttpUrl | None = None
    id: uuid.UUID | None = None

    @pydantic.field_validator("count")
    @classmethod
    def is_not_unlucky(cls, count):
        if count == 13:
            raise ValueError("unlucky")
        return count


def error_types(**fields):
    try:
        Item(**fields)
    except pydantic.ValidationError as error:
        return [problem["type"] for problem in error.errors()]
    return []


def test_pydantic():
    for name in ("tea", "é", "北", type("Text", (str,), {})("北")):
        item = Item(name=name, count=str(2**70), price="1.50", page="https://é.com", id=uuid.uuid4())
        assert Item.model_validate_json(item.model_dump_json()) == item
    assert (item.count, str(item.page)) == (2**70, "https://xn--9ca.com/")
    assert error_types(name="A", count=13, unit="lb") == [
        "string_pattern_mismatch",
        "value_error",
        "literal_error",
    ]
    assert Item.model_json_schema()["properties"]["count"]["minimum"] == 0


def test_pydantics_clock():
    now = datetime.datetime.now(datetime.UTC)
    minute = datetime.timedelta(minutes=1)
    assert error_types(name="a", made=now - minute) == []
    assert error_types(name="a", made=now + minute) == ["datetime_past"]


def test_jsonschema_and_jiter():
    schema = {"items": {"$ref": "#/$defs/name"}, "$defs": {"name": {"type": "string"}}}
    errors = jsonschema.Draft202012Validator(schema).iter_errors(jiter.from_json('["é", 1]'.encode()))
    assert [error.message for error in errors] == ["1 is not of type 'string'"]


def test_documents():
    document = docx.Document()
    document.add_paragraph("北京")
    document.save("a.docx")
    assert docx.Document("a.docx").paragraphs[0].text == "北京"
    deck = pptx.Presentation()
    deck.slides.add_slide(deck.slide_layouts[0]).shapes.title.text = "北京"
    deck.save("a.pptx")
    assert pptx.Presentation("a.pptx").slides[0].shapes.title.text == "北京"


def test_dotenv():
    assert not dotenv.load_dotenv()
    with open("settings.txt", "w") as file:
        file.write("UNIT=km")
    assert dotenv.load_dotenv(dotenv.find_dotenv("settings.txt"))
    assert os.environ["UNIT"] == "km"


for test in [value for name, value in globals().items() if name.startswith("test_")]:
    test()
print("passed")
