"use strict";

function textToCopy(button) {
  const box = button.closest(".subset, .command");
  if (button.dataset.copy === "command") return box.querySelector("pre").textContent;
  const names = JSON.parse(box.dataset.headers);
  if (button.dataset.copy === "lines") return names.join("\n");
  return `[${names.map((name) => JSON.stringify(name)).join(", ")}]`;
}

async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    // The clipboard API is closed to pages served over plain HTTP, and inside some previews.
    const area = Object.assign(document.createElement("textarea"), { value: text });
    area.style.position = "fixed";
    document.body.prepend(area);
    area.select();
    const copied = document.execCommand("copy");
    area.remove();
    return copied;
  }
}

function enableCopying(button) {
  const label = button.textContent;
  button.addEventListener("click", async () => {
    button.textContent = (await copy(textToCopy(button))) ? "Copied" : "Not allowed";
    setTimeout(() => (button.textContent = label), 1500);
  });
}

function enableStepping(box) {
  const find = (selector) => box.querySelector(selector);
  const { names, headers, steps, start } = JSON.parse(find("script").textContent);
  const rows = Array.from(document.querySelectorAll(".sizes tbody tr"));
  const slider = find("input"), delivered = new Set(steps[start].names);

  function chip(number) {
    const className = delivered.has(number) ? "" : "kept";
    return Object.assign(document.createElement("li"), { textContent: names[number], className });
  }

  function show(place) {
    slider.value = place; // The slider keeps it within its ends.
    const step = steps[slider.value];
    find("h3").textContent = step.title;
    slider.setAttribute("aria-valuetext", step.title);
    find(".step").textContent = step.text;
    find(".names").replaceChildren(...step.names.map(chip));
    const spelt = step.names.flatMap((number) => headers[number] ?? [names[number]]);
    box.dataset.headers = JSON.stringify([...new Set(spelt)]);
    rows.forEach((row, at) => row.classList.toggle("current", at === slider.valueAsNumber));
  }

  slider.max = steps.length - 1;
  slider.addEventListener("input", () => show(slider.value));
  for (const button of box.querySelectorAll("[data-step]")) {
    button.addEventListener("click", () => show(slider.valueAsNumber + Number(button.dataset.step)));
  }
  rows.forEach((row, at) => row.addEventListener("click", () => show(at)));
  show(start);
  box.hidden = false;
  const frame = rows[start].closest(".scroll");
  frame.scrollTop = rows[start].offsetTop - frame.clientHeight / 2;
}

// Only a page of rows is ever in the document, so that 10,000 columns stay quick.
function enableFeatureTable(section) {
  const PAGE = 200, NAME = 0, STATUS = 1, NEEDED = 2, WHY = 3, FOLDS = 6;
  const find = (selector) => section.querySelector(selector);
  const headers = Array.from(section.querySelectorAll("th"));
  const { rows, reasons } = JSON.parse(find("script").textContent);
  for (const row of rows) row[WHY] = reasons[row[WHY]];
  const collator = new Intl.Collator(undefined, { numeric: true });
  let shown = PAGE;

  function tableRow(row) {
    const line = document.createElement("tr");
    row.forEach((value, column) => {
      const cell = line.insertCell();
      cell.className = headers[column].className;
      cell.textContent = value ?? "";
    });
    if (row[FOLDS] !== null) line.cells[FOLDS].append(`/${find("table").dataset.folds}`);
    line.cells[STATUS].classList.add(/selected|kept/.test(row[STATUS]) ? "better" : "unclear");
    if (row[NEEDED]) line.cells[NEEDED].classList.add(/^yes/.test(row[NEEDED]) ? "better" : "unclear");
    return line;
  }

  function draw() {
    const query = find("input").value.trim().toLowerCase();
    const matches = (value) => typeof value === "string" && value.toLowerCase().includes(query);
    // A column's own row comes before those that only mention it.
    const isOwn = (row) => matches(row[NAME]) || row[STATUS] === query;
    const isStatus = rows.some((row) => row[STATUS] === query);
    const mentions = (row) => !isStatus && !isOwn(row) && row.some(matches);
    const found = rows.filter(isOwn).concat(rows.filter(mentions));
    find("tbody").replaceChildren(...found.slice(0, shown).map(tableRow));
    find(".more").hidden = found.length <= shown;
    const counts = [found.length, rows.length].map((count) => count.toLocaleString("en"));
    const cut = found.length > shown ? `; the first ${shown} are shown` : "";
    find("[role=status]").textContent = `${counts.join(" of ")} columns${cut}`;
  }

  function drawFromTop() {
    shown = PAGE;
    draw();
    find(".scroll").scrollTop = 0;
  }

  function sortBy(column) {
    const sign = headers[column].getAttribute("aria-sort") === "ascending" ? -1 : 1;
    headers.forEach((header) => header.removeAttribute("aria-sort"));
    headers[column].setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const isBlank = (value) => value === null || value === "";
    rows.sort(({ [column]: a }, { [column]: b }) => {
      if (isBlank(a) || isBlank(b)) return isBlank(a) - isBlank(b);
      return sign * (typeof a === "string" ? collator.compare(a, b) : a - b);
    });
    drawFromTop();
  }

  headers.forEach((header, column) => header.addEventListener("click", () => sortBy(column)));
  find("input").addEventListener("input", drawFromTop);
  find(".more").addEventListener("click", () => {
    shown += PAGE;
    draw();
  });
  draw();
}

document.querySelectorAll("[data-copy]").forEach(enableCopying);
document.querySelectorAll("#features").forEach(enableFeatureTable);
document.querySelectorAll(".stepper").forEach(enableStepping);
