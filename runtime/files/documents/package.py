"""The zip of XML parts that a Word or PowerPoint file is."""

import posixpath
from collections.abc import Iterator
from typing import Final, NamedTuple, TypeAlias
from urllib.parse import unquote
from zipfile import BadZipFile, ZipFile

from lxml import etree

from agentrun.runtime.files.archives import MAX_DOCUMENT_BYTES, Allowance

Element: TypeAlias = etree._Element

_RELATIONSHIPS: Final = "/relationships}"


class Relationship(NamedTuple):
    """A part's reference to another part, or to an address."""

    kind: str
    target: str


class Package:
    """An open Office file. Only what is read counts towards the limit, so a film on a slide does no harm."""

    def __init__(self, archive: ZipFile, name: str) -> None:
        self.name = name
        self._archive = archive
        self._members = {member.filename.replace("\\", "/").lower(): member for member in archive.infolist()}
        self._allowance = Allowance(name, MAX_DOCUMENT_BYTES)

    def __contains__(self, path: str) -> bool:
        return path.lower() in self._members

    def read(self, path: str) -> bytes:
        if not (member := self._members.get(path.lower())):
            raise BadZipFile(f"it has no {path}")
        self._allowance.admit(self._archive, member)
        return self._archive.read(member)

    def xml(self, path: str) -> Element:
        # A parser can't be shared between threads.
        parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
        return etree.fromstring(self.read(path), parser)

    def relationships(self, path: str) -> dict[str, Relationship]:
        """Those of a part, by id. The path of the package itself is empty."""
        folder, name = posixpath.split(path)
        listing = posixpath.join(folder, "_rels", f"{name}.rels")
        found = {}
        for entry in self.xml(listing) if listing in self else ():
            target = entry.get("Target", "")
            if entry.get("TargetMode") != "External":
                target = posixpath.normpath(posixpath.join("/", folder, target.replace("\\", "/"))).lstrip(
                    "/"
                )
                target = target if target in self else unquote(target)
            found[entry.get("Id", "")] = Relationship(entry.get("Type", "").rpartition("/")[2], target)
        return found


class Part:
    """One XML file of a package, with its references."""

    def __init__(self, package: Package, path: str) -> None:
        self.package = package
        self.root = package.xml(path)
        self._relationships = package.relationships(path)

    def related(self, kind: str) -> Iterator["Part"]:
        for relationship in self._relationships.values():
            if relationship.kind == kind:
                yield Part(self.package, relationship.target)

    def target(self, element: Element, attribute: str = "id") -> str:
        """The path or the address that an element's `r:id` refers to, or empty text."""
        ids = (value for key, value in element.items() if str(key).endswith(_RELATIONSHIPS + attribute))
        relationship = self._relationships.get(str(next(ids, "")))
        return relationship.target if relationship else ""

    def follow(self, element: Element, attribute: str = "id") -> "Part":
        return Part(self.package, self.target(element, attribute))


def tag_of(element: Element) -> str:
    """An element's name with no namespace, since Office's strict and transitional formats differ in theirs."""
    return str(element.tag).rpartition("}")[2]


def find(element: Element | None, path: str) -> Element | None:
    return None if element is None else element.find("{*}" + path.replace("/", "/{*}"))


def attribute(element: Element | None, name: str = "val") -> str:
    """An attribute's value in any namespace, or empty text."""
    pairs = () if element is None else element.items()
    return next((str(value) for key, value in pairs if str(key).rpartition("}")[2] == name), "")


def integer(element: Element | None, name: str = "val", default: int = 0) -> int:
    try:
        return int(attribute(element, name))
    except ValueError:
        return default


def children(element: Element) -> Iterator[Element]:
    """An element's children. Of content that is stored in several forms, only one is given."""
    for child in element:
        if tag_of(child) != "AlternateContent":
            yield child
        elif len(child):
            yield from children(next((form for form in child if find(form, "*") is not None), child[0]))
