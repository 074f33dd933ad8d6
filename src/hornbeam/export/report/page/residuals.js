// Residuals against predictions. The page has no rows, so it shows each leaf's mean and spread.

const MOST_MARKS = 40;

// One group to a leaf or, for a large tree, to a band of predictions.
function leafGroups() {
  const leaves = picked.leaves.filter((leaf) => !showsHeldOut() || heldOut.weight[leaf] > 0);
  if (leaves.length <= MOST_MARKS) return leaves.map((leaf) => [leaf]);
  const values = leaves.map((leaf) => nodes.value[leaf]);
  const [low, high] = [least(values), most(values)];
  const bands = range(0, MOST_MARKS).map(() => []);
  leaves.forEach((leaf, at) => bands[Math.round(((MOST_MARKS - 1) * (values[at] - low)) / (high - low)) || 0].push(leaf));
  return bands.filter((band) => band.length);
}

function residualMark(group) {
  const { weight, rows } = showsHeldOut() ? heldOut : nodes;
  const mark = {
    leaf: group[0],
    rows: sum(group, (leaf) => rows[leaf]),
    predicted: meanOver(group, weight, (leaf) => weight[leaf] * nodes.value[leaf]),
  };
  if (showsHeldOut()) {
    const mean = meanOver(group, weight, (leaf) => cellOf(heldOut.sums, leaf, 0));
    return { ...mark, mean, spread: Math.sqrt(Math.max(heldOutScore.of(group) ** 2 - mean ** 2, 0)) };
  }
  const error = trainingScore.of(group);
  // Half the Poisson deviance is about the squared residual over twice the mean.
  return { ...mark, mean: 0, spread: spreadName === "deviance" ? Math.sqrt(2 * error * mark.predicted) : error };
}

function drawResiduals() {
  const groups = leafGroups();
  const marks = groups.map(residualMark).filter(({ mean, spread }) => Number.isFinite(mean + spread));
  const reach = most([0, ...marks.map(({ mean, spread }) => Math.abs(mean) + spread)]);
  const predictions = picked.leaves.map((leaf) => nodes.value[leaf]);
  const chart = makeChart(byId("errors"),
    { title: "predicted", ticks: roundTicks(least(predictions), most(predictions)) },
    { title: "actual − predicted", ticks: roundTicks(-reach || -1, reach || 1) });
  const fullest = most(marks.map((mark) => mark.rows));
  chart.add(marks.map(({ leaf, rows, predicted, mean, spread }) =>
    svg("g", { class: "mark", fill: colourOf(leaf), stroke: colourOf(leaf) },
      svg("title", {}, `Predicted ${number(predicted)}: ${number(mean)} ± ${number(spread)}, ${counted(rows, "row")}`),
      svg("path", { d: `M${chart.x(predicted)},${chart.y(mean - spread)}V${chart.y(mean + spread)}` }),
      svg("circle", { cx: chart.x(predicted), cy: chart.y(mean), r: 2 + 4 * Math.sqrt(rows / fullest) }))));
  const spread = showsHeldOut() || spreadName === "RMSE" ? "one standard deviation"
    : spreadName === "MAE" ? "the mean absolute error" : "a spread estimated from the deviance";
  const each = groups.some((group) => group.length > 1) ? "band of leaves" : "leaf";
  byId("errors-note").textContent = `${sourceWords()} Each ${each} shows ± ${spread}.`;
}

if (!classes) on("redraw", drawResiduals);
