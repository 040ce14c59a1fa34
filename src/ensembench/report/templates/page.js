// Sort a table by a heading, best first and then the other way. Cells without a number stay last.
function sortBy(heading, ascending) {
  const table = heading.closest("table");
  for (const other of table.querySelectorAll("th")) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
  const rows = [...table.tBodies[0].rows];
  const byValue = rows.some((row) => row.cells[heading.cellIndex].dataset.order);
  rows.sort((first, second) => {
    const [a, b] = [first, second].map((row) => row.cells[heading.cellIndex]);
    const [x, y] = [a.dataset.order, b.dataset.order];
    if (byValue && !(x && y)) return !x - !y;
    const order = byValue ? x - y : a.textContent.localeCompare(b.textContent, undefined, { numeric: true });
    return ascending ? order : -order;
  });
  table.tBodies[0].append(...rows);
}
for (const heading of document.querySelectorAll("th")) {
  heading.addEventListener("click", () => {
    const sorted = heading.getAttribute("aria-sort");
    sortBy(heading, sorted ? sorted === "descending" : !heading.dataset.best);
  });
}

// Show the chosen metric's columns, and sort by it.
for (const select of document.querySelectorAll(".choice select")) {
  select.addEventListener("change", () => {
    const table = select.closest(".grid").querySelector("table");
    const headings = [...table.querySelectorAll("th[data-choice]")];
    for (const heading of headings) {
      for (const row of table.rows) row.cells[heading.cellIndex].hidden = heading.dataset.choice !== select.value;
    }
    const chosen = headings.find((heading) => !heading.hidden);
    sortBy(chosen, !chosen.dataset.best);
  });
}

// Say so where a table is wider than the screen.
const widths = new ResizeObserver((changes) => {
  for (const { target } of changes) {
    const scroller = target.closest(".scroller");
    scroller.previousElementSibling.hidden = scroller.scrollWidth <= scroller.clientWidth + 1;
  }
});
for (const element of document.querySelectorAll(".scroller, .scroller table")) widths.observe(element);

// The difference between any two models.
for (const pairs of document.querySelectorAll(".pairs")) {
  const [first, second] = pairs.querySelectorAll("select");
  const describe = () => {
    const [ahead, behind] = [first.selectedIndex, second.selectedIndex].sort((a, b) => a - b);
    if (ahead === behind) return "Choose two different models.";
    const found = JSON.parse(pairs.dataset.differences).find(([a, b]) => a === ahead && b === behind);
    if (!found) return "Among so many models, each is compared only with the best and with the baseline.";
    const [, , lead, interval, p, isReal] = found;
    const [a, b] = [ahead, behind].map((position) => first.options[position].text);
    const gap = lead ? `${a} leads ${b} by ${lead}` : `${a} is level with ${b}`;
    const verdict = isReal ? "The difference is real" : "The difference may be chance";
    return `${gap} in ${pairs.dataset.metric} (95% interval ${interval}). ${verdict} (${p}, adjusted for all the pairs).`;
  };
  const update = () => (pairs.querySelector("output").textContent = describe());
  pairs.addEventListener("change", update);
  update();
}

// Mark the section that is being read.
const links = new Map([...document.querySelectorAll("nav a")].map((link) => [link.hash.slice(1), link]));
const reading = new IntersectionObserver(
  (changes) => {
    for (const { target, isIntersecting } of changes) {
      if (isIntersecting) links.get(target.id).setAttribute("aria-current", "location");
      else links.get(target.id).removeAttribute("aria-current");
    }
  },
  { rootMargin: "-25% 0px -75% 0px" },
);
for (const section of document.querySelectorAll("section")) reading.observe(section);

// Paper cannot be unfolded.
let unfolded = [];
addEventListener("beforeprint", () => {
  unfolded = [...document.querySelectorAll("details:not([open])")];
  for (const aside of unfolded) aside.open = true;
});
addEventListener("afterprint", () => {
  for (const aside of unfolded) aside.open = false;
});
