"""XML as people write it, read into a tree whose elements know their lines."""

import re
from xml.etree import ElementTree
from xml.parsers import expat

import numpy as np

from carom.io.checks import numbers
from carom.io.encoding import decoded, plain_text
from carom.io.messages import quoted
from carom.runtime.arrays import Array
from carom.runtime.errors import InputError

# The parsers of ROS allow "--" in a comment, and anything before the XML declaration, so files
# have both. Expat allows neither. Character data is matched only so that it is left alone.
_PASSED_OVER = re.compile(
    r"(<!\[CDATA\[.*?(?:\]\]>|\Z))|<!--.*?(?:-->|\Z)|<\?xml\s.*?(?:\?>|\Z)", re.DOTALL
)


class Element(ElementTree.Element):
    """An element of a file, and the line on which it begins."""

    line = 0

    @property
    def where(self) -> str:
        """Its place, as a message gives it."""
        name = f" name={self.get('name')!r}" if self.get("name") else ""
        return f"line {self.line}: <{self.tag}{name}>"

    def fault(self, cause: str) -> InputError:
        return InputError(f"{self.where}: {cause}")

    def every(self, path: str) -> list["Element"]:
        return self.findall(path)  # type: ignore[return-value]

    def first(self, path: str) -> "Element | None":
        return self.find(path)  # type: ignore[return-value]

    def child(self, path: str) -> "Element":
        """The first element at a path, which must be there."""
        found = self.first(path)
        if found is None:
            raise self.fault(f"<{path}> is missing")
        return found

    def attribute(self, key: str) -> str:
        """An attribute that must be there."""
        if not self.get(key, "").strip():
            raise self.fault(f"the attribute {key!r} is missing or empty")
        return self.attrib[key]

    def numbers(self, key: str | None = None, *, dtype: type = np.float64) -> Array:
        """The numbers in an attribute, or else in the text."""
        text = self.text or "" if key is None else self.attribute(key)
        return numbers(text.split(), dtype, lambda _: self.where)


def read_xml(data: bytes, root_tag: str) -> Element:
    """The root of a document.

    Prefixes need no declaration. Tags lose the root's prefix, and keep any other.
    """
    text = _PASSED_OVER.sub(lambda x: x[1] or "\n" * x[0].count("\n"), decoded(plain_text(data)))
    parser, builder = expat.ParserCreate(), ElementTree.TreeBuilder(element_factory=Element)
    own_prefix = None

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal own_prefix
        if own_prefix is None:
            if tag.rpartition(":")[2] != root_tag:
                raise InputError(f"expected the element <{root_tag}>, found {quoted(tag)}")
            own_prefix = tag.removesuffix(root_tag)
        element = builder.start(tag.removeprefix(own_prefix), attributes)
        element.line = parser.CurrentLineNumber  # type: ignore[attr-defined]

    def refuse_entity(*_: object) -> None:
        # Entities that hold each other could make gigabytes of a tiny file.
        raise InputError(f"line {parser.CurrentLineNumber}: entity declarations are not allowed")

    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = start, builder.end
    parser.CharacterDataHandler, parser.EntityDeclHandler = builder.data, refuse_entity
    try:
        parser.Parse(text, True)
    except expat.ExpatError as error:
        cause = expat.ErrorString(error.code)
        raise InputError(f"line {error.lineno}: the XML is invalid or cut off ({cause})") from None
    return builder.close()  # type: ignore[return-value]
