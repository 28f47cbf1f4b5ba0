// Giving a plan a file of rows. The file is only read at first, and nothing runs until the button is pressed.

import { api, starter } from "./api.js";
import { button, card, el, fill } from "./dom.js";
import { count } from "./words.js";

const FORMATS = ".csv,.tsv,.txt,.xlsx,.xlsm,.json,.jsonl,.ndjson,.yaml,.yml";
const MOST_MEGABYTES = 47; // In Base64, it must fit in a request.

// A card, which also takes a file that is dropped anywhere on the page while it is shown.
export function upload(plan) {
  const chooser = el("input", { type: "file", accept: FORMATS, onchange: () => take(chooser.files) });
  const found = el("div.slot", { "aria-live": "polite" });
  const complaint = el("p.complaint", { role: "alert" });
  const label = el("label.field", {}, el("span.quiet", {}, "Drop a CSV file or a workbook here, or choose one."), chooser);
  const node = card("Run for every row of a file", label, found, complaint);
  const start = starter("/batches");
  let latest;

  async function take(files) {
    const turn = (latest = {});
    fill(complaint);
    fill(found, files.length > 0 && el("p.quiet", {}, "Reading it…"));
    if (!files.length) return;
    try {
      const body = { plan: plan.name, file: await encoded(files) };
      const preview = await api("/batches/preview", body);
      if (turn === latest) fill(found, described(preview), actions(preview, body));
    } catch (error) {
      if (turn !== latest) return;
      clear();
      fill(complaint, error.message);
    }
    node.scrollIntoView({ block: "nearest" });
  }

  // Choosing the same file again, once it is mended, must count as a change.
  function clear() {
    chooser.value = "";
    fill(found);
    fill(complaint);
  }

  function actions({ rows, bad_rows }, body) {
    const run = async () => {
      go.disabled = true;
      try {
        location.hash = `run/${(await start(body)).id}`;
      } catch (error) {
        fill(complaint, error.message);
        go.disabled = false;
      }
    };
    const go = button(`Run ${count(rows - bad_rows, "row")}`, run, ".primary");
    return el("div.actions", {}, rows > bad_rows && go, button("Clear", () => (clear(), chooser.focus())));
  }

  node.classList.add("upload");
  takeDrops(node, (files) => take((chooser.files = files)));
  return node;
}

function takeDrops(node, take) {
  // A form's own field for a file keeps what is dropped on it.
  const isOurs = ({ dataTransfer, target }) =>
    node.isConnected && dataTransfer.types.includes("Files") && (node.contains(target) || target.type !== "file");
  document.ondragover = (event) => {
    if (node.classList.toggle("dropping", isOurs(event))) event.preventDefault();
  };
  document.ondragleave = () => node.classList.remove("dropping");
  document.ondrop = (event) => {
    node.classList.remove("dropping");
    if (!isOurs(event)) return;
    event.preventDefault();
    take(event.dataTransfer.files);
  };
}

function encoded([file, ...others]) {
  if (others.length) throw new Error("Drop one file at a time.");
  if (file.size > MOST_MEGABYTES * 2 ** 20) throw new Error(`${file.name} is over ${MOST_MEGABYTES} MB. Split it.`);
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve({ name: file.name, base64: reader.result.split(",")[1] ?? "" });
    reader.onerror = () => reject(new Error(`${file.name} can't be read. Is it a folder?`));
    reader.readAsDataURL(file);
  });
}

function described({ rows, columns, unmatched, bad_rows, complaints, warnings }) {
  const use = ({ input, is_fixed }) =>
    is_fixed ? el("span.quiet", {}, "fixed by your key") : input ? el("span.choice", {}, input) : el("span.quiet", {}, "only copied to the results");
  const head = el("tr", {}, ["Column", "Input"].map((name) => el("th", { scope: "col" }, name)));
  const lines = columns.map((column) => el("tr", {}, el("td", {}, column.name), el("td", {}, use(column))));
  return [
    el("p.label", {}, count(rows, "row"), bad_rows > 0 && `, of which ${bad_rows.toLocaleString("en")} can't be run`),
    el("div.scrolls", {}, el("table", {}, head, lines)),
    unmatched.length > 0 && el("p.quiet", {}, `No column gives ${unmatched.join(", ")}.`),
    warnings.map((text) => el("p.warning", {}, text)),
    complaints.map((text) => el("p.complaint", {}, text)),
  ];
}
