// The summary, the importances and the confusion matrix of the picked size.

const LISTED_COLUMNS = 12;
const MATRIX_CLASSES = 30;

const showsHeldOut = () => byId("source")?.value === "heldOut";
const sourceWords = () =>
  showsHeldOut()
    ? "Held-out rows."
    : `${trainingName} rows, which flatter the tree.` +
      (content.isConstrained ? " Training figures are approximate where a monotonic constraint moved a prediction." : "");

function drawSummary() {
  const figures = [
    ["Leaves", whole(picked.leaves.length)],
    ["Depth", whole(most(picked.leaves.map((leaf) => depthOf[leaf])))],
    [`${trainingName} ${trainingScore.name}`, scoreWords(trainingScore.of(picked.leaves))],
  ];
  if (heldOut) figures.push([`Held-out ${heldOutScore.name}`, scoreWords(heldOutScore.of(picked.leaves))]);
  show(byId("summary"), facts(figures));
}

function drawImportances() {
  const gains = columns.map(() => 0);
  for (const node of picked.splits) gains[nodes.column[node]] += Math.max(nodes.gain[node], 0);
  const total = sum(gains);
  const ranked = columns.map(({ name }, index) => [name, gains[index] / total]).filter(([, share]) => share > 0);
  ranked.sort((a, b) => b[1] - a[1]);
  const rest = ranked.length > LISTED_COLUMNS ? ranked.splice(LISTED_COLUMNS - 1) : [];
  if (rest.length) ranked.push([`${whole(rest.length)} others`, sum(rest, ([, share]) => share)]);
  const longest = most(ranked.map(([, share]) => share));
  const unused = columns.length - new Set(picked.splits.map((node) => nodes.column[node])).size;
  show(byId("importances"),
    barList(ranked.map(([name, share]) => [name, ACCENT, share / longest, percent(share, 1)])),
    unused > 0 && html("p", { class: "note" }, `This tree leaves ${counted(unused, "column")} unused.`));
}

// Rarer classes past the limit share a row and a column, and so do labels that training never saw.
function confusion() {
  const commonest = range(0, classes.length);
  if (classes.length > MATRIX_CLASSES) commonest.sort((a, b) => cellOf(nodes.shares, 0, b) - cellOf(nodes.shares, 0, a));
  const listed = commonest.slice(0, MATRIX_CLASSES).sort((a, b) => a - b);
  const places = new Map(listed.map((label, at) => [label, at]));
  const placeOf = (label) => places.get(label) ?? listed.length;
  const names = [...listed.map((label) => classes[label]), "(others)"];
  const [cells, right] = [names.map(() => names.map(() => 0)), names.map(() => 0)];
  for (const leaf of picked.leaves) {
    const tally = showsHeldOut()
      ? rowOf(heldOut.sums, leaf)
      : rowOf(nodes.shares, leaf).map(([label, share]) => [label, share * nodes.weight[leaf]]);
    for (const [label, weight] of tally) {
      cells[placeOf(label)][placeOf(nodes.shade[leaf])] += weight;
      if (label === nodes.shade[leaf]) right[placeOf(label)] += weight;
    }
  }
  const nColumns = listed.length + (classes.length > listed.length);
  const rows = cells.slice(0, listed.length + (sum(cells.at(-1)) > 0)).map((row) => row.slice(0, nColumns));
  return { names, rows, right };
}

function drawConfusion() {
  const { names, rows, right } = confusion();
  const predicted = range(0, rows[0].length);
  const isCrowded = predicted.length > 10;
  const heading = (at, scope) => html("th", { scope, title: names[at] }, html("bdi", {}, names[at]));
  const cell = (weight, share, isRight) =>
    html("td", { class: `cell ${isRight ? "right" : "wrong"}${share > 0.7 ? " dark" : ""}`, style: `--share:${share}` },
      weight || !isCrowded ? number(weight, 3) : "");
  const isTurned = isCrowded && names.slice(0, -1).some((name) => name.length > 4);
  byId("errors-note").textContent = sourceWords();
  show(byId("errors"), html("div", { class: "scrolls" },
    html("table", { id: "confusion", class: `${isCrowded ? "crowded" : ""} ${isTurned ? "turned" : ""}` },
      html("thead", {},
        html("tr", {}, html("td"), html("td", { colspan: predicted.length, class: "note" }, "Predicted")),
        html("tr", {}, html("td", { class: "note" }, "Actual"), predicted.map((at) => heading(at, "col")),
          html("td", { class: "note" }, "Recall"))),
      html("tbody", {}, rows.map((row, at) =>
        html("tr", {}, heading(at, "row"),
          row.map((weight, other) => cell(weight, Math.sqrt(weight / (sum(row) || 1)), at === other && at < names.length - 1)),
          html("td", { class: "note" }, percent(right[at] / sum(row)))))))));
}

on("pick", drawSummary);
on("pick", drawImportances);
if (classes) on("redraw", drawConfusion);
byId("errors-panel").classList.toggle("wide", classes !== null && (classes.length > 5 || classes.join("").length > 45));
byId("source")?.addEventListener("change", () => announce("redraw"));
