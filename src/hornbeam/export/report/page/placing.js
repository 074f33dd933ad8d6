// The twin of picture/placing.py, which explains it. A test keeps the two alike.

function outlineOver(front, behind) {
  const hidden = behind.edges.length - front.edges.length;
  if (hidden <= 0) return front;
  front.edges.forEach((edge, at) => (behind.edges[hidden + at] = edge + front.offset - behind.offset));
  return behind;
}

function place(children, breadths, gap) {
  const centres = children.map(() => 0);
  const outlines = [];
  for (let box = children.length - 1; box >= 0; box--) {
    const family = children[box];
    let [left, right] = outlines[family[0]] ?? [{ edges: [], offset: 0 }, { edges: [], offset: 0 }];
    for (const child of family.slice(1)) {
      const [near, far] = outlines[child];
      const levels = range(-Math.min(right.edges.length, near.edges.length), 0);
      const overlap = most(levels.map((level) => right.edges.at(level) - near.edges.at(level)));
      centres[child] = overlap + right.offset - near.offset + gap;
      near.offset += centres[child];
      far.offset += centres[child];
      [left, right] = [outlineOver(left, near), outlineOver(far, right)];
    }
    const middle = family.length ? centres[family.at(-1)] / 2 : 0;
    for (const child of family) centres[child] -= middle;
    for (const [outline, side] of [[left, -0.5], [right, 0.5]]) {
      outline.offset -= middle;
      outline.edges.push(side * breadths[box] - outline.offset);
    }
    outlines[box] = [left, right];
  }
  children.forEach((family, box) => family.forEach((child) => (centres[child] += centres[box])));
  return centres;
}
