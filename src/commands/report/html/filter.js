const form = document.querySelector("form");
const { words, shown } = form.elements;
const menus = [...form.querySelectorAll("select")];
const rows = [...document.querySelectorAll(".services tbody tr")];
const texts = rows.map((row) => row.textContent.toLowerCase());

function filter() {
  const wanted = words.value.toLowerCase().split(" ");
  const chosen = menus.filter((menu) => menu.value !== "");
  rows.forEach((row, index) => {
    const isChosen = chosen.every((menu) => menu.value === row.dataset[menu.name]);
    row.hidden = !(isChosen && wanted.every((word) => texts[index].includes(word)));
  });
  shown.value = `${rows.filter((row) => !row.hidden).length} of ${rows.length} rows`;
}

form.addEventListener("input", filter);
form.addEventListener("submit", (event) => event.preventDefault());
// A link must find its row, and one that names a cluster shows only that.
document.addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (!link) return;
  form.reset();
  if (link.dataset.cluster) form.elements.cluster.value = link.dataset.cluster;
  filter();
});
form.hidden = false;
filter();
