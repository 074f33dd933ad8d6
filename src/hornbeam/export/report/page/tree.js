// The nodes of every size on offer, in breadth-first order, and the size that is picked.

const { nodes, columns, classes, sizes, heldOut } = content;
const nNodes = nodes.column.length;
const firstChild = new Int32Array(nNodes);
const parentOf = new Int32Array(nNodes).fill(-1);
const depthOf = new Int32Array(nNodes);
for (let node = 0, next = 1; node < nNodes; next += nodes.nChildren[node++]) {
  firstChild[node] = next;
  parentOf.fill(node, next, next + nodes.nChildren[node]);
  depthOf.fill(depthOf[node] + 1, next, next + nodes.nChildren[node]);
}

// `entry` is a place in the size table, or null for the fitted tree.
const picked = { entry: null, leaves: [], splits: [], leavesBelow: null };

const isSplit = (node) =>
  picked.entry === null ? nodes.fitted[node] === 1 : picked.entry < nodes.until[node];
const childrenOf = (node) =>
  isSplit(node) ? range(firstChild[node], firstChild[node] + nodes.nChildren[node]) : [];

// The parts of the page talk through these: "pick" (a size), "select" and "reveal" (a node), and
// "redraw" (the charts).
const events = new EventTarget();
const on = (name, listener) => events.addEventListener(name, (event) => listener(event.detail));
const announce = (name, detail) => events.dispatchEvent(new CustomEvent(name, { detail }));

function pickSize(entry) {
  Object.assign(picked, { entry: entry === sizes?.fitted ? null : entry, leaves: [], splits: [] });
  for (const waiting = [0]; waiting.length; ) {
    const node = waiting.pop();
    (isSplit(node) ? picked.splits : picked.leaves).push(node);
    for (const child of childrenOf(node).reverse()) waiting.push(child);
  }
  const below = (picked.leavesBelow = new Int32Array(nNodes));
  for (const leaf of picked.leaves) below[leaf] = 1;
  for (let node = nNodes - 1; node > 0; node--) below[parentOf[node]] += below[node];
  announce("pick");
}

function pathTo(node) {
  const path = [];
  for (; node >= 0; node = parentOf[node]) path.push(node);
  return path.reverse();
}

// One clause to a column, in the order that the path meets them.
function clausesOf(node) {
  const clauses = new Map();
  for (const step of pathTo(node).slice(1)) clauses.set(nodes.column[parentOf[step]], nodes.clause[step]);
  return [...clauses.values()];
}

// `cells` are encoded as in the model: NaN if missing, and -1 for an unseen category.
function findLeaf(cells) {
  let node = 0;
  while (isSplit(node)) {
    const cell = cells[nodes.column[node]];
    let branch = cell <= nodes.threshold[node] ? 0 : 1;
    if (Number.isNaN(cell)) branch = nodes.missingBranch[node];
    else if (columns[nodes.column[node]].choices) {
      branch = childrenOf(node).findIndex((child) => nodes.codes[child]?.includes(cell));
      if (branch < 0) branch = nodes.unseenBranch[node];
    }
    node = firstChild[node] + branch;
  }
  return node;
}

// A node's row of a sparse table, as pairs of a column and its value.
const rowOf = (table, node) =>
  range(table.starts[node], table.starts[node + 1]).map((at) => [table.columns[at], table.values[at]]);
const cellOf = (table, node, column) => rowOf(table, node).find(([at]) => at === column)?.[1] ?? 0;

const colourOf = (node) => nodes.colours[nodes.shade[node]];
const outcomeOf = (node) =>
  (classes ? classes[nodes.shade[node]] : number(nodes.value[node], isSplit(node) ? 4 : 6));
const sureness = (node) => cellOf(nodes.shares, node, nodes.shade[node]);
const largestShares = (node) => rowOf(nodes.shares, node).sort((a, b) => b[1] - a[1]);

function liftOf(node) {
  const overall = classes ? cellOf(nodes.shares, 0, nodes.shade[node]) : nodes.value[0];
  return overall > 0 ? (classes ? sureness(node) : nodes.value[node]) / overall : NaN;
}

function barOf(node) {
  if (!classes) return bar([[colourOf(node), (nodes.shade[node] + 1) / nodes.colours.length]]);
  const shares = nodes.barShares ? largestShares(node).slice(0, nodes.barShares) : rowOf(nodes.shares, node);
  return bar(shares.map(([label, share]) => [nodes.colours[label], share]));
}

// The figures of some nodes taken together, each node predicting for its own rows.
const meanOver = (some, weights, of) => sum(some, of) / sum(some, (node) => weights[node]);
const spreadName = { "squared error": "RMSE", "absolute error": "MAE" }[content.errorName] ?? "deviance";
const trainingScore = {
  name: classes ? "accuracy" : spreadName,
  of(some) {
    const each = classes ? sureness : (node) => nodes.impurity[node];
    const mean = meanOver(some, nodes.weight, (node) => nodes.weight[node] * each(node));
    return this.name === "RMSE" ? Math.sqrt(mean) : mean;
  },
};
const heldOutScore = {
  name: classes ? "accuracy" : "RMSE",
  of(some) {
    const mean = meanOver(some, heldOut.weight, (node) =>
      cellOf(heldOut.sums, node, classes ? nodes.shade[node] : 1));
    return classes ? mean : Math.sqrt(Math.max(mean, 0));
  },
};
const scoreWords = (score) => (classes ? percent(score, 1) : number(score));
const trainingName = content.isWeighted ? "Weighted training" : "Training";
