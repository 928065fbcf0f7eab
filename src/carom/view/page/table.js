/** A new element. Its strings become text, so that no name is ever read as markup. */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const byId = (id) => document.getElementById(id);

/** The table of findings, with its search and filters. */
class Table {
  /** `onFilter` gets the rows that are shown, and `onChoose` the open one or null. */
  constructor(rows, onFilter, onChoose) {
    this.rows = this.shown = rows;
    this.chosen = null;
    this.onChoose = onChoose;
    this.onFilter = onFilter;
    const body = document.querySelector("tbody");
    for (const row of rows) {
      row.element = body.appendChild(this.rowElement(row));
      row.text = [...row.names, ...row.paths].join("\n").toLowerCase();
    }
    this.switches = ["kind", "status"].flatMap((key) => this.addSwitches(key));
    byId("search").addEventListener("input", () => this.filter());
    addEventListener("keydown", (event) => this.press(event));
    this.filter();
  }

  rowElement(row) {
    const kind = [row.kind, row.status && element("small", {}, row.status)];
    const cells = [[`${row.number}`], kind, [row.measure], [row.names[0]], [row.names[1] ?? ""]];
    const properties = { className: row.status, onclick: () => this.choose(row) };
    const made = element("tr", properties, ...cells.map((x) => element("td", {}, ...x)));
    made.style.setProperty("--kind", `var(--${row.kind})`);
    return made;
  }

  /** A check box for each value that the rows have for a key. */
  addSwitches(key) {
    const counts = new Map();
    for (const { [key]: value } of this.rows) if (value) counts.set(value, (counts.get(value) ?? 0) + 1);
    return [...counts].map(([value, count]) => {
      const box = element("input", { type: "checkbox", checked: true, onchange: () => this.filter() });
      byId("kinds").append(element("label", {}, box, ` ${value} ${count.toLocaleString("en")}`));
      return (row) => box.checked || row[key] !== value;
    });
  }

  filter() {
    const wanted = byId("search").value.trim().toLowerCase();
    const isShown = (row) => row.text.includes(wanted) && this.switches.every((lets) => lets(row));
    for (const row of this.rows) row.element.hidden = !isShown(row);
    this.shown = this.rows.filter((row) => !row.element.hidden);
    const counts = [this.shown, this.rows].map((x) => x.length.toLocaleString("en"));
    byId("count").textContent = counts.join(" of ");
    byId("empty").hidden = this.shown.length > 0;
    byId("empty").textContent = this.rows.length ? "No row matches." : "There is nothing to list.";
    this.onFilter(this.shown);
  }

  choose(row) {
    this.chosen?.element.removeAttribute("aria-current");
    this.chosen = row;
    row?.element.setAttribute("aria-current", "true");
    row?.element.scrollIntoView({ block: "nearest" });
    this.onChoose(row);
  }

  press(event) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const isTyping = event.target === byId("search");
    const isNext = event.key === "ArrowDown" || (event.key === "ArrowRight" && !isTyping);
    const isPrevious = event.key === "ArrowUp" || (event.key === "ArrowLeft" && !isTyping);
    if (event.key === "Escape" && !isTyping) this.choose(null);
    if (!isNext && !isPrevious) return;
    event.preventDefault();
    // A filter may have hidden the open row, and then the first that is shown comes next.
    const place = this.shown.indexOf(this.chosen);
    const row = this.shown[place < 0 ? 0 : place + (isNext ? 1 : -1)];
    if (row) this.choose(row);
  }
}
