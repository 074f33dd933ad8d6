// The form: typed values are encoded as the model encodes cells, and light up their path.

const DECIMAL = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
const MOMENT = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(?:(:\d\d)(?:\.(\d{1,6}))?)?(Z|[+-]\d\d:\d\d)?)?$/;

function readNumber(text) {
  if (/^[+-]?inf(inity)?$/i.test(text)) return text.startsWith("-") ? -Infinity : Infinity;
  return DECIMAL.test(text) ? Number(text) : NaN;
}

function readMicroseconds(text) {
  const [, day, time = "00:00", seconds = ":00", fraction = "", zone = "Z"] = MOMENT.exec(text) ?? [];
  // Date.parse would take 30 February for a day in March.
  if (!day || !new Date(day).toJSON()?.startsWith(day)) return NaN;
  return Date.parse(`${day}T${time}${seconds}${zone}`) * 1000 + Number(fraction.padEnd(6, "0"));
}

// For each kind of column: an example, and a reader that gives NaN for text that it cannot read.
const READERS = {
  number: ["a number such as 1234.5", readNumber],
  date: ["a date such as 2024-12-31", (text) => (text.length === 10 ? readMicroseconds(text) / 864e8 : NaN)],
  datetime: ["a time such as 2024-12-31 23:59:00", readMicroseconds],
};
const PLACEHOLDERS = { date: "YYYY-MM-DD", datetime: "YYYY-MM-DD hh:mm:ss" };

function makeField(index) {
  const { name, kind, choices } = columns[index];
  const options = choices && [["", "(missing)"], ...choices, ...(kind === "boolean" ? [] : [[-1, "(any other value)"]])];
  const input = options
    ? html("select", { name: index }, options.map(([value, words]) => html("option", { value }, words)))
    : html("input", { name: index, placeholder: PLACEHOLDERS[kind] ?? "missing", spellcheck: false });
  return { index, input, label: html("label", {}, html("bdi", {}, name), input) };
}

// Nodes are breadth-first, so the columns come in the order that the tree asks for them.
const fields = [...new Set(nodes.column)].filter((index) => index >= 0).map(makeField);

function tryRow() {
  const cells = columns.map(() => NaN);
  const problems = [];
  const filled = fields.filter(({ input, label }) => !label.hidden && input.value.trim());
  for (const { input } of fields) input.removeAttribute("aria-invalid");
  for (const { index, input } of filled) {
    const [example, read] = READERS[columns[index].kind] ?? ["", Number];
    cells[index] = read(input.value.trim());
    if (!Number.isNaN(cells[index])) continue;
    input.setAttribute("aria-invalid", true);
    problems.push(html("p", { class: "problem" }, html("bdi", {}, columns[index].name), ` needs ${example}.`));
  }
  const leaf = problems.length ? null : findLeaf(cells);
  const asked = new Set(leaf === null ? [] : pathTo(leaf).slice(0, -1).map((node) => nodes.column[node]));
  for (const { index, label } of fields) label.classList.toggle("asked", asked.has(index));
  show(byId("answer"), leaf === null ? problems : answer(leaf));
  show(byId("because"), leaf !== null && [html("h3", {}, "Because"), clauseList(leaf)]);
  return leaf;
}

function answer(leaf) {
  const rows = counted(nodes.rows[leaf], "training row");
  return [
    outcome(leaf),
    html("p", { class: "note" },
      `${classes ? `${percent(sureness(leaf))} of` : "From"} ${rows}. `,
      "An empty field counts as missing; the marked fields decide this row."),
  ];
}

const followForm = () => announce("reveal", tryRow());

show(byId("fields"), fields.map((field) => field.label));
on("pick", () => {
  const used = new Set(picked.splits.map((node) => nodes.column[node]));
  for (const { index, label } of fields) label.hidden = !used.has(index);
  if (!byId("trial").hidden) followForm();
});
byId("trial-tab").addEventListener("click", followForm);
byId("details-tab").addEventListener("click", () => {
  view.lit = new Set();
  paint();
});
byId("form").addEventListener("input", followForm);
byId("form").addEventListener("submit", (event) => event.preventDefault());
byId("form").addEventListener("reset", (event) => {
  event.preventDefault();
  for (const { input } of fields) input.value = "";
  followForm();
});
