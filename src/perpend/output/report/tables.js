// Sorting, finding and paging. Cells are set with textContent, so labels stay text.
"use strict";

const PAGE = 200;
const MOST_PRINTED = 2000;
const collator = new Intl.Collator(undefined, { numeric: true });

// Returns the rows in the order of one column. Undefined values come last either way.
function sorted(rows, column, numeric, direction) {
  const value = (row) => Number(row.cells[column].replace("inf", "Infinity").replace(/[,%<\s]/g, ""));
  if (!numeric) {
    return [...rows].sort((a, b) => direction * collator.compare(a.cells[column], b.cells[column]));
  }
  const pairs = rows.map((row) => [value(row), row]);
  const known = pairs.filter(([number]) => !Number.isNaN(number));
  known.sort(([a], [b]) => direction * ((a > b) - (a < b)));
  return [...known, ...pairs.filter(([number]) => Number.isNaN(number))].map(([, row]) => row);
}

function setUpSheet(sheet) {
  const data = JSON.parse(sheet.querySelector("script").textContent);
  const flagged = new Set(data.flagged);
  const all = data.rows.map((cells, position) => ({ cells, flagged: flagged.has(position) }));
  const headers = [...sheet.querySelectorAll("thead th")];
  const [body, more, search, only] = ["tbody", ".more", "[type=search]", "[type=checkbox]"].map(
    (selector) => sheet.querySelector(selector),
  );
  let order = all;
  let count = body.rows.length;

  function element(row) {
    const line = document.createElement("tr");
    line.classList.toggle("flagged", row.flagged);
    row.cells.forEach((text, column) => {
      const cell = document.createElement(column === 0 && data.labelled ? "th" : "td");
      cell.className = headers[column].className;
      cell.textContent = text;
      line.append(cell);
    });
    return line;
  }

  function show() {
    const sought = search?.value.trim().toLowerCase();
    const found = order.filter(
      (row) =>
        (row.flagged || !only?.checked) &&
        (!sought || row.cells.some((text) => text.toLowerCase().includes(sought))),
    );
    body.replaceChildren(...found.slice(0, count).map(element));
    more.hidden = found.length > 0 && found.length <= count;
    more.querySelector("button").hidden = found.length === 0;
    more.querySelector("span").textContent = found.length
      ? `Showing ${count.toLocaleString("en")} of ${found.length.toLocaleString("en")} rows.`
      : "No row matches.";
  }

  headers.forEach((header, column) => {
    const button = document.createElement("button");
    button.ariaLabel = `Sort by ${header.textContent || "label"}`;
    button.append(...header.childNodes);
    header.append(button);
    header.addEventListener("click", () => {
      const direction = header.ariaSort === "ascending" ? -1 : 1;
      for (const each of headers) each.ariaSort = null;
      header.ariaSort = direction > 0 ? "ascending" : "descending";
      order = sorted(all, column, header.classList.contains("number"), direction);
      show();
    });
  });
  search?.addEventListener("input", show);
  only?.addEventListener("change", show);
  more.querySelector("button").addEventListener("click", () => {
    count += PAGE;
    show();
  });
  addEventListener("beforeprint", () => {
    count = Math.max(count, MOST_PRINTED);
    show();
  });
}

document.querySelectorAll(".sheet").forEach(setUpSheet);
