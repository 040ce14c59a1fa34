// Sort a table by the column whose heading is clicked. Cells without a number stay last.
for (const heading of document.querySelectorAll("th")) {
  heading.addEventListener("click", () => {
    const table = heading.closest("table");
    const direction = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const other of table.querySelectorAll("th")) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", direction > 0 ? "ascending" : "descending");
    const rows = [...table.tBodies[0].rows].sort((first, second) => {
      const [a, b] = [first, second].map((row) => row.cells[heading.cellIndex]);
      if (!heading.classList.contains("number")) {
        return direction * a.textContent.localeCompare(b.textContent, undefined, { numeric: true });
      }
      const [x, y] = [a.dataset.order, b.dataset.order];
      if (x === undefined || y === undefined) return (x === undefined) - (y === undefined);
      return direction * (x - y);
    });
    table.tBodies[0].append(...rows);
  });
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
