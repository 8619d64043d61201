"""Boxes, lines and text in SVG."""

from dataclasses import dataclass
from xml.etree import ElementTree

INK, FAINT = "#1f2933", "#52606d"
# A letter's width relative to the font size. Generous, since the viewer picks the font.
LETTER_WIDTH = 0.58


@dataclass(frozen=True)
class Box:
    left: float
    top: float
    width: float
    height: float

    @property
    def right(self) -> float:
        return self.left + self.width

    @property
    def bottom(self) -> float:
        return self.top + self.height

    @property
    def middle(self) -> float:
        return self.left + self.width / 2


class Canvas:
    """Lines lie above backgrounds and beneath all else, in whatever order they are drawn."""

    def __init__(self, title: str) -> None:
        self._root = ElementTree.Element("svg", xmlns="http://www.w3.org/2000/svg", role="img")
        self._root.set("font-family", "Helvetica, Arial, sans-serif")
        ElementTree.SubElement(self._root, "title").text = title
        _add(self._root, "rect", width="100%", height="100%", fill="#fff")
        self._back, self._lines, self._front = (_add(self._root, "g") for _ in range(3))

    def box(self, box: Box, fill: str, edge: str, is_background: bool = False) -> None:
        layer = self._back if is_background else self._front
        place = {"x": box.left, "y": box.top, "width": box.width, "height": box.height}
        _add(layer, "rect", **place, rx=7, fill=fill, stroke=edge)

    def text(
        self, text: str, x: float, y: float, room: float, size: int = 12, is_heading: bool = False
    ) -> None:
        """What does not fit is cut, and shows whole under the pointer."""
        most = int(room / (size * LETTER_WIDTH))
        whole = "".join(letter if letter.isprintable() else " " for letter in text)
        style = {"fill": INK, "font-weight": "bold"} if is_heading else {"fill": FAINT}
        element = _add(self._front, "text", x=x, y=y, **{"font-size": size}, **style)
        element.text = whole if len(whole) <= most else whole[: most - 1] + "…"
        if len(whole) > most:
            ElementTree.SubElement(element, "title").text = whole

    def line(
        self, start: tuple[float, float], end: tuple[float, float], colour: str, width: float = 2
    ) -> None:
        (x1, y1), (x2, y2) = start, end
        _add(self._lines, "line", x1=x1, y1=y1, x2=x2, y2=y2, stroke=colour, **{"stroke-width": width})

    def svg(self, width: float, height: float) -> str:
        self._root.attrib |= {"width": f"{width:.0f}", "height": f"{height:.0f}"}
        self._root.set("viewBox", f"0 0 {width:.0f} {height:.0f}")
        return ElementTree.tostring(self._root).decode()


def _add(parent: ElementTree.Element, tag: str, **attributes: str | float) -> ElementTree.Element:
    shown = {
        key: value if isinstance(value, str) else f"{round(value, 1):g}" for key, value in attributes.items()
    }
    return ElementTree.SubElement(parent, tag, shown)
