"""Draws a tree of switches, as topology.conf has it."""

from motley.derive.topology import Tree
from motley.drawing.canvas import Box, Canvas
from motley.model.hostlist import fold, in_order
from motley.model.units import counted

# A fuller row has its switches drawn several to a box.
MOST_IN_A_ROW = 8
BOX_HEIGHT, ROW_GAP, GAP, WIDEST = 66, 70, 10, 210


def draw_tree(canvas: Canvas, tree: Tree, left: float, top: float, width: float, colour: str) -> float:
    """Returns the tree's height."""
    level = dict.fromkeys(tree.leaves, 0)
    for name, children in tree.above.items():
        level[name] = 1 + max(level[child] for child in children)
    highest = max(level.values())
    box_of: dict[str, Box] = {}
    for row in range(highest + 1):
        names = in_order(name for name in level if level[name] == row)
        size = -(-len(names) // MOST_IN_A_ROW)
        bundles = [names[start : start + size] for start in range(0, len(names), size)]
        slot = width / len(bundles)
        for index, bundle in enumerate(bundles):
            wide = min(slot - GAP, WIDEST)
            at = left + slot * index + (slot - wide) / 2
            box = Box(at, top + (highest - row) * (BOX_HEIGHT + ROW_GAP), wide, BOX_HEIGHT)
            box_of |= dict.fromkeys(bundle, box)
            _draw_bundle(canvas, tree, bundle, box, colour)
    joined = {
        (box_of[name], box_of[child]): None for name in tree.above for child in sorted(tree.above[name])
    }
    for upper, lower in joined:
        canvas.line((upper.middle, upper.bottom), (lower.middle, lower.top), colour, 0.8)
    return (highest + 1) * (BOX_HEIGHT + ROW_GAP) - ROW_GAP


def _draw_bundle(canvas: Canvas, tree: Tree, bundle: list[str], box: Box, colour: str) -> None:
    nodes = set[str]().union(*(tree.leaves.get(name, ()) for name in bundle))
    below = set[str]().union(*(tree.above.get(name, ()) for name in bundle))
    more = f"+{len(bundle) - 1} more; " if len(bundle) > 1 else ""
    summary = counted(len(nodes), "node") if nodes else f"above {counted(len(below), 'switch')}"
    lines = [more + summary, fold(nodes or below)]
    canvas.box(box, "#fff", colour)
    canvas.text(bundle[0], box.left + 6, box.top + 19, box.width - 10, 11, is_heading=True)
    for number, line in enumerate(lines, 1):
        canvas.text(line, box.left + 6, box.top + 20 + 16 * number, box.width - 10, 11)
