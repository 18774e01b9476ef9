"use strict";
const all = (selector) => [...document.querySelectorAll(selector)];

function show(id) {
  for (const panel of all(".program")) panel.hidden = panel.id !== `program-${id}`;
  for (const dot of all("[data-program]")) dot.classList.toggle("chosen", dot.dataset.program === id);
}

for (const dot of all("[data-program]")) {
  const choose = () => {
    show(dot.dataset.program);
    document.querySelector(".program:not([hidden])").scrollIntoView({ block: "nearest" });
  };
  dot.addEventListener("click", choose);
  dot.addEventListener("keydown", (event) => event.key === "Enter" && choose());
}
for (const panel of all(".program:not([hidden])")) show(panel.id.replace("program-", ""));

const nameOf = (row) => row.querySelector(".name").textContent;
const orders = {
  gain: (a, b) => b.dataset.gain - a.dataset.gain,
  loss: (a, b) => a.dataset.gain - b.dataset.gain,
  name: (a, b) => nameOf(a).localeCompare(nameOf(b)),
};
for (const button of all("[data-sort]")) {
  button.addEventListener("click", () => {
    document.getElementById("gallery").append(...all("#gallery article").sort(orders[button.dataset.sort]));
    for (const other of all("[data-sort]")) other.setAttribute("aria-pressed", other === button);
  });
}
document.querySelector("[data-sort]")?.click();
