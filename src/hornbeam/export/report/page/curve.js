// Error against size, and the controls that pick a size.

const CURVES = [
  ["training", trainingName, "#8b96a3"],
  ["heldOut", "Held out", "#e69f00"],
  ["cv", "Cross-validated ± 1 s.e.", "#0072b2"],
].filter(([key]) => sizes?.[key]);

const fittedLeaves = 1 + sum(range(0, nNodes), (node) => nodes.fitted[node] * (nodes.nChildren[node] - 1));

// From the smallest tree to the largest on offer. The fitted tree, null, may lie between entries.
const leavesAt = (entry) => (entry === null ? fittedLeaves : sizes.leaves[entry]);
const offered = [null, ...(sizes ? range(sizes.first, sizes.leaves.length) : [])]
  .filter((entry) => entry === null || entry !== sizes.fitted)
  .sort((a, b) => leavesAt(a) - leavesAt(b));

function curveAxes() {
  const largest = Math.max(sizes.leaves[0], fittedLeaves, 2);
  const steps = largest > 300 ? [1] : [1, 2, 5];
  const ticks = range(0, 9).flatMap((power) => steps.map((step) => step * 10 ** power));
  const tops = CURVES.flatMap(([key]) => sizes[key].map((error, at) => error + (key === "cv" ? sizes.cvSpread[at] : 0)));
  return [
    { title: "leaves", ticks: ticks.filter((tick) => tick <= largest), ends: [1, largest], warp: Math.log },
    {
      title: sizes.measure,
      ticks: roundTicks(0, most(tops.filter(Number.isFinite))),
      words: sizes.measure === "misclassification" ? (share) => `${number(100 * share)}%` : undefined,
    },
  ];
}

function drawCurve() {
  const chart = makeChart(byId("curve"), ...curveAxes());
  const { x, y, top, bottom } = chart;
  const points = (errors) =>
    errors.flatMap((error, at) => (Number.isFinite(error) ? `${x(sizes.leaves[at])},${y(error)}` : []));
  const upright = (entry, look) => svg("path", { class: look, d: `M${x(leavesAt(entry))},${top}V${bottom}` });
  if (sizes.first) {
    const from = x(leavesAt(offered.at(-1)));
    chart.add(svg("rect", { class: "withheld", x: from, y: top, width: Math.max(chart.right - from, 0), height: bottom - top }));
  }
  if (sizes.cv) {
    const edge = (side) => points(sizes.cv.map((error, at) => Math.max(error + side * sizes.cvSpread[at], 0)));
    chart.add(svg("polygon", { class: "band", points: [...edge(1), ...edge(-1).reverse()].join(" ") }));
  }
  const hover = upright(null, "fitted");
  chart.add(upright(null, "fitted"), hover, upright(picked.entry, "picked"),
    svg("text", { x: Math.min(x(fittedLeaves), chart.right - 4), y: top - 5 }, "fitted"));
  const entry = picked.entry ?? sizes.fitted;
  for (const [key, , colour] of CURVES) {
    chart.add(svg("polyline", { points: points(sizes[key]).join(" "), stroke: colour }));
    const dot = (at) =>
      svg("circle", { cx: x(sizes.leaves[at]), cy: y(sizes[key][at]), r: at === entry ? 4.5 : 2.8, fill: colour });
    // While they are few, the dots show which sizes exist.
    const dotted = sizes.leaves.length <= 40 ? range(0, sizes.leaves.length) : [entry];
    chart.add(dotted.filter((at) => Number.isFinite(sizes[key][at])).map(dot));
  }
  const figure = (key) => (sizes.measure === "misclassification" ? percent(sizes[key][entry], 1) : number(sizes[key][entry]));
  show(byId("curve-key"), CURVES.map(([key, name, colour]) =>
    html("span", {}, swatch(colour), name, entry !== null && html("b", {}, figure(key)))));

  function nearest(event) {
    const frame = chart.element.getBoundingClientRect();
    const distance = (one) => Math.abs(x(leavesAt(one)) - ((event.clientX - frame.left) * chart.width) / frame.width);
    return offered.reduce((best, one) => (distance(one) < distance(best) ? one : best));
  }
  fill(chart.element, {
    onpointermove: (event) => hover.setAttribute("d", `M${x(leavesAt(nearest(event)))},${top}V${bottom}`),
    onpointerleave: () => hover.removeAttribute("d"),
    onclick: (event) => pickSize(nearest(event)),
  }, []);
}

if (sizes) {
  const slider = Object.assign(byId("size"), { max: offered.length - 1 });
  slider.addEventListener("input", () => pickSize(offered[slider.value]));
  byId("to-fitted").addEventListener("click", () => pickSize(null));
  on("redraw", drawCurve);
  on("pick", () => {
    slider.value = offered.indexOf(picked.entry);
    byId("to-fitted").hidden = picked.entry === null;
    byId("size-words").textContent =
      counted(picked.leaves.length, "leaf", "leaves") + (picked.entry === null ? ", as fitted" : "");
  });
}
