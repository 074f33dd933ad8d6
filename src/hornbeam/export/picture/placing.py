"""Placing boxes side by side so that each parent is centred on its children and none overlap.

Subtrees are pushed together until their outlines touch (Reingold and Tilford's idea). An outline
lists one edge per level, deepest first, and joining two rewrites only the levels that they share,
so the time is linear even for a very deep tree. report/placing.js does the same in a browser.
"""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(slots=True)
class _Outline:
    edges: list[float]
    offset: float = 0.0

    def over(self, behind: "_Outline") -> "_Outline":
        """The outline seen from this side: this one, and `behind` where that goes deeper."""
        if len(self.edges) >= len(behind.edges):
            return self
        shift = self.offset - behind.offset
        behind.edges[-len(self.edges) :] = [edge + shift for edge in self.edges]
        return behind


def place(children: Sequence[Sequence[int]], breadths: Sequence[float], gap: float) -> list[float]:
    """The centre of each box, with the root's at 0. Children come after their parent."""
    centres = [0.0] * len(children)
    outlines: dict[int, tuple[_Outline, _Outline]] = {}
    for box in reversed(range(len(children))):
        family = children[box]
        left, right = outlines.pop(family[0]) if family else (_Outline([]), _Outline([]))
        for child in family[1:]:
            near, far = outlines.pop(child)
            levels = zip(reversed(right.edges), reversed(near.edges), strict=False)
            shift = max(a - b for a, b in levels) + right.offset - near.offset + gap
            centres[child] = shift
            near.offset += shift
            far.offset += shift
            left, right = left.over(near), far.over(right)
        middle = centres[family[-1]] / 2 if family else 0.0
        for child in family:
            centres[child] -= middle
        for outline, side in ((left, -0.5), (right, 0.5)):
            outline.offset -= middle
            outline.edges.append(side * breadths[box] - outline.offset)
        outlines[box] = left, right
    for box, family in enumerate(children):
        for child in family:
            centres[child] += centres[box]
    return centres
