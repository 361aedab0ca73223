"""XML as a tree whose elements know their line. Entities are neither fetched nor expanded."""

from typing import NoReturn
from xml.parsers import expat

from mcl.data.faults import Fault


class Element:
    """Tags and the names of attributes are in lower case, without any namespace."""

    def __init__(self, tag: str, attributes: dict[str, str], line: int) -> None:
        self.tag = tag.rpartition(":")[2].lower()
        self.attributes = {name.lower(): value for name, value in attributes.items()}
        self.line = line
        self.children: list[Element] = []
        self.pieces: list[str] = []

    @property
    def text(self) -> str:
        return "".join(self.pieces).strip()

    def all(self, *tags: str) -> list["Element"]:
        return [child for child in self.children if child.tag in tags]

    def one(self, tag: str) -> "Element":
        if len(found := self.all(tag)) != 1:
            raise Fault(f"<{self.tag}> needs one <{tag}>, but has {len(found) or 'none'}", line=self.line)
        return found[0]

    def allow(self, *tags: str) -> None:
        for child in self.children:
            if child.tag not in tags:
                raise Fault(f"mcl does not read <{child.tag}> inside <{self.tag}>", line=child.line)


def parse(content: str | bytes, root: str) -> Element:
    parser = expat.ParserCreate()
    parser.buffer_text = True
    document = Element("", {}, 1)
    open_elements = [document]

    def start(tag: str, attributes: dict[str, str]) -> None:
        element = Element(tag, attributes, parser.CurrentLineNumber)
        open_elements[-1].children.append(element)
        open_elements.append(element)

    def refuse_entity(name: str, *_: object) -> NoReturn:
        raise Fault(f"the file uses the entity {name}, which mcl does not expand", line=parser.CurrentLineNumber)

    parser.StartElementHandler = start
    parser.EndElementHandler = lambda tag: open_elements.pop()
    parser.CharacterDataHandler = lambda text: open_elements[-1].pieces.append(text)
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse_entity
    try:
        parser.Parse(content, True)
    except expat.ExpatError as fault:
        reason = expat.ErrorString(fault.code)
        help = (
            'if the text is not UTF-8, add an option such as encoding="cp1252"' if "invalid token" in reason else None
        )
        raise Fault(f"this is not well-formed XML: {reason}", help, fault.lineno) from None
    except (LookupError, ValueError):
        raise Fault("the declared encoding cannot be read", 'name one, such as encoding="utf-8"', 1) from None
    (top,) = document.children
    if top.tag != root:
        raise Fault(f"expected <{root}>, but found <{top.tag}>", line=top.line)
    return top


def printed(content: str | bytes) -> str:
    """Text in which the numbers stand as they were printed."""
    return content if isinstance(content, str) else content.decode("latin-1")
