// The rule table. Sorting takes in every rule, but only one page of them becomes elements.

const PAGE_ROWS = 25;

// A heading, what to sort by, and what to show.
const figureColumn = (name, key, words) => ({ name, key, isFigure: true, cell: (leaf) => words(key(leaf)) });
const RULE_COLUMNS = [
  { name: "If", key: (leaf, place) => place, cell: clauseList },
  { name: "Then", key: (leaf) => (classes ? nodes.shade[leaf] : nodes.value[leaf]), cell: outcome },
  classes && { name: "Classes", key: (leaf) => cellOf(nodes.shares, leaf, 0), cell: barOf },
  figureColumn("Rows", (leaf) => nodes.rows[leaf], whole),
  figureColumn("Share", (leaf) => nodes.rows[leaf] / nodes.rows[0], (share) => percent(share, 1)),
  figureColumn(`${trainingName} ${trainingScore.name}`, (leaf) => trainingScore.of([leaf]), scoreWords),
  figureColumn("Lift", liftOf, fixed),
  heldOut && figureColumn("Held-out rows", (leaf) => heldOut.rows[leaf], whole),
  heldOut && figureColumn(`Held-out ${heldOutScore.name}`, (leaf) => heldOutScore.of([leaf]), scoreWords),
].filter(Boolean);

const table = { column: RULE_COLUMNS.find(({ name }) => name === "Rows"), sign: -1, order: [], page: 0 };

function sortRules() {
  const keyed = picked.leaves.map((leaf, place) => ({ leaf, key: table.column.key(leaf, place) }));
  // Rules without the figure come last either way.
  keyed.sort((a, b) => Number.isNaN(a.key) - Number.isNaN(b.key) || table.sign * (a.key - b.key) || 0);
  table.order = keyed.map(({ leaf }) => leaf);
  for (const column of RULE_COLUMNS) {
    const sorted = table.sign > 0 ? "ascending" : "descending";
    column.heading.setAttribute("aria-sort", column === table.column ? sorted : "none");
  }
  turnTo(0);
}

function findInTree(leaf) {
  showTab("details");
  announce("reveal", leaf);
  byId("explorer").scrollIntoView({ block: "nearest" });
}

function turnTo(page) {
  const [start, count] = [(table.page = page) * PAGE_ROWS, table.order.length];
  const leaves = table.order.slice(start, start + PAGE_ROWS);
  show(byId("rules").tBodies[0], leaves.map((leaf) =>
    html("tr", {
      "data-node": leaf,
      tabindex: 0,
      // Selecting a rule's text, to copy it, is not a click on the rule.
      onclick: () => getSelection().isCollapsed && findInTree(leaf),
      onkeydown: ({ key }) => key === "Enter" && findInTree(leaf),
    }, RULE_COLUMNS.map(({ cell, isFigure }) => html("td", { class: isFigure && "figure" }, cell(leaf))))));
  byId("page-words").textContent = `${whole(start + 1)}–${whole(start + leaves.length)} of ${whole(count)}`;
  for (const id of ["page-words", "previous", "next"]) byId(id).hidden = count <= PAGE_ROWS;
  byId("previous").disabled = page === 0;
  byId("next").disabled = start + PAGE_ROWS >= count;
}

for (const column of RULE_COLUMNS) {
  const onclick = () => {
    table.sign = column === table.column ? -table.sign : column.isFigure ? -1 : 1;
    table.column = column;
    sortRules();
  };
  column.heading = html("th", { class: column.isFigure && "figure" }, html("button", { onclick }, column.name));
}
show(byId("rules").tHead, html("tr", {}, RULE_COLUMNS.map((column) => column.heading)));
on("pick", sortRules);
byId("previous").addEventListener("click", () => turnTo(table.page - 1));
byId("next").addEventListener("click", () => turnTo(table.page + 1));
