"""A Word document's styles, each of which may be based on another."""

from .xml import Element, Parts, W, roots, value


class Styles:
    def __init__(self, parts: Parts) -> None:
        self._by_id = {style.get(W + "styleId"): style for root in roots(parts, "styles") for style in root}
        self._by_id.pop(None, None)
        self._known: dict[tuple[str | None, ...], str | None] = {}

    def lineage(self, name: str | None) -> dict[str, Element]:
        found: dict[str, Element] = {}
        while name and name in self._by_id and name not in found:
            found[name] = self._by_id[name]
            name = value(found[name], "basedOn")
        return found

    def value(self, name: str | None, *path: str) -> str | None:
        if (key := (name, *path)) not in self._known:
            self._known[key] = next(filter(None, (value(each, *path) for each in self.lineage(name).values())), None)
        return self._known[key]
