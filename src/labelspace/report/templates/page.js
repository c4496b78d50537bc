// Filters, sorts and pages each list. Only the items on show are in the document.
// Each list's state is kept in the browser's history, so Back and Reload restore it.
const MAX_CONFUSIONS = 200;
const PAPER_WIDTH = 660; // In pixels: A4 or Letter, less wide margins.
const lists = new Map();
const number = new Intl.NumberFormat("en").format;
const byText = new Intl.Collator(undefined, { numeric: true }).compare;

// Ignores case, accents and separators, so that "card arrival" finds card_arrival.
const simplified = (text) => text.normalize("NFKD").toLowerCase().replace(/[\u0300-\u036f\s_./>-]/g, "");

// What the filters read of an item. A mistake's pairs join a missed label and a wrong answer.
function itemOf(element) {
  const [missed, spurious] = ["data-missed", "data-spurious"].map((name) => element.getAttribute(name)?.match(/\d+/g) ?? []);
  return { element, labels: [...missed, ...spurious], pairs: missed.flatMap((a) => spurious.map((b) => `${a}-${b}`)) };
}

// It is read when the first search needs it, so that a large page opens quickly.
const textOf = (item) => (item.text ??= simplified(item.element.querySelector(".text, .label").textContent));

class List {
  constructor(root) {
    this.root = root;
    this.container = root.querySelector(".items");
    const rest = this.container.querySelector(":scope > template");
    rest.remove();
    this.items = [...this.container.children, ...rest.content.children].map(itemOf);
    this.controls = Object.fromEntries([...root.querySelectorAll(".controls > *")].map((each) => [each.name, each]));
    this.headings = [...root.querySelectorAll("th")];
    this.initial = { query: "", label: "", pair: "", column: -1, sign: 1, limit: Number(root.dataset.page), size: root.textContent.length };
    this.state = this.initial;

    for (const [name, control] of Object.entries(this.controls)) {
      const narrowed = name === "label" ? { pair: "" } : {};
      control.addEventListener(name === "query" ? "input" : "change", () => this.restart({ ...narrowed, [name]: control.value }));
    }
    this.headings.forEach((heading, column) => heading.querySelector("button").addEventListener("click", () => {
      this.restart({ column, sign: this.state.column === column ? -this.state.sign : 1 });
    }));
    root.querySelector(".more").addEventListener("click", () => this.change({ limit: 5 * this.state.limit }));
    root.querySelector(".controls").hidden = !Object.keys(this.controls).length;
  }

  change(changes) {
    this.state = { ...this.state, ...changes };
    this.show();
    remember();
  }

  // After a new filter or order, the reader starts from the first item again.
  restart(changes) {
    this.change({ ...changes, limit: this.initial.limit });
    if (this.root.getBoundingClientRect().top < 0) this.root.scrollIntoView();
  }

  sorted(items) {
    const { column, sign } = this.state;
    if (column < 0) return items;
    const isText = this.headings[column].classList.contains("name");
    const valueOf = ({ element }) => {
      const cell = element.cells[column];
      const value = isText ? cell.querySelector(".label")?.textContent : parseFloat(cell.textContent.replaceAll(",", ""));
      return Number.isNaN(value) ? undefined : value;
    };
    const order = ([a], [b]) => {
      if (a === undefined || b === undefined) return (a === undefined) - (b === undefined); // Empty cells come last.
      return sign * (isText ? byText(a, b) : a - b);
    };
    return items.map((item) => [valueOf(item), item]).sort(order).map(([, item]) => item);
  }

  offerPairs(items) {
    const { label, pair } = this.state;
    const counts = new Map(pair ? [[pair, 0]] : []);
    for (const key of items.flatMap((item) => item.pairs)) {
      if (!label || key.split("-").includes(label)) counts.set(key, (counts.get(key) ?? 0) + 1);
    }
    const offered = [...counts].sort((a, b) => b[1] - a[1]).filter(([key], place) => label || place < MAX_CONFUSIONS || key === pair);
    this.names ??= new Map([...this.controls.label.options].map((each) => [each.value, each.textContent.replace(/ \([\d,]+\)$/, "")]));
    const options = offered.map(([key, count]) => new Option(`${key.split("-").map((node) => this.names.get(node)).join(" → ")} (${number(count)})`, key));
    this.controls.pair.replaceChildren(new Option("All confusions", ""), ...options);
  }

  show(limit = this.state.limit) {
    const { query, label, pair, column, sign } = this.state;
    const wanted = simplified(query);
    const ofLabel = this.items.filter((item) => !label || item.labels.includes(label));
    const matching = ofLabel.filter((item) => (!wanted || textOf(item).includes(wanted)) && (!pair || item.pairs.includes(pair)));
    const shown = this.sorted(matching).slice(0, limit);
    this.container.replaceChildren();
    for (const { element } of shown) this.container.append(element);

    if (this.controls.pair) this.offerPairs(ofLabel);
    for (const [name, control] of Object.entries(this.controls)) {
      if (control.value !== this.state[name]) control.value = this.state[name];
    }
    this.headings.forEach((heading, each) => {
      heading.ariaSort = each !== column ? null : sign > 0 ? "ascending" : "descending";
    });
    const hidden = this.items.length - matching.length;
    const leftOut = label ? this.controls.label.selectedOptions[0]?.dataset.total - ofLabel.length : 0;
    this.root.querySelector("output").textContent = [
      matching.length ? `${number(shown.length)} of ${number(matching.length)} shown.` : "Nothing matches.",
      hidden ? `The filter hides ${number(hidden)}.` : "",
      leftOut ? `This page leaves out ${number(leftOut)} of this label's mistakes.` : "",
    ].join(" ").trim();
    this.root.querySelector("output").hidden = this.items.length <= this.initial.limit && !hidden && !leftOut;
    this.root.querySelector(".more").hidden = shown.length === matching.length;
  }
}

function remember() {
  history.replaceState(Object.fromEntries([...lists].map(([id, list]) => [id, list.state])), "");
}

// A step that a plain link made has no state of its own, and keeps the present one. A state of
// another size is from a report that has since been replaced.
function restore() {
  for (const [id, list] of lists) {
    if (history.state?.[id]?.size === list.initial.size) list.state = history.state[id];
    list.show();
  }
  remember();
}

for (const root of document.querySelectorAll(".list")) lists.set(root.id, new List(root));
restore();
addEventListener("popstate", restore);

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[data-label]");
  if (!link) return;
  event.preventDefault();
  history.pushState(null, "", link.hash);
  const list = lists.get(`${link.hash.slice(1)}-list`);
  list.change({ ...list.initial, label: link.dataset.label, pair: link.dataset.pair ?? "" });
  list.root.scrollIntoView();
});

let unfolded = [];
addEventListener("beforeprint", () => {
  const tables = [...document.querySelectorAll(".wide table")];
  for (const list of lists.values()) list.show(Infinity);
  unfolded = [...document.querySelectorAll("details:not([open])")];
  for (const each of unfolded) each.open = true;
  for (const table of tables) table.style.width = "min-content";
  const widths = tables.map((table) => table.offsetWidth);
  tables.forEach((table, each) => {
    table.style.width = "";
    table.style.setProperty("--fit", Math.min(1, PAPER_WIDTH / widths[each]));
  });
});
addEventListener("afterprint", () => {
  for (const list of lists.values()) list.show();
  for (const each of unfolded) each.open = false;
});
