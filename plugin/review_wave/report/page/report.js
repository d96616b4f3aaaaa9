"use strict";
const form = document.getElementById("filters");
const links = [...document.querySelectorAll("#index a")];
const cards = links.map((link) => document.getElementById(link.hash.slice(1)));
let current = -1;

function filter() {
  const chosen = new FormData(form);
  const tiers = chosen.getAll("tier");
  const roles = chosen.getAll("role");
  cards.forEach((card, place) => {
    const raisedBy = JSON.parse(card.dataset.roles);
    const byRole = !raisedBy.length || raisedBy.some((role) => roles.includes(role));
    card.hidden = links[place].hidden = !(byRole && tiers.includes(card.dataset.tier));
  });
  for (const file of new Set(cards.map((card) => card.closest("details")))) {
    if (file) file.open = file.querySelector(".finding:not([hidden])") !== null;
  }
  const shown = cards.filter((card) => !card.hidden).length;
  form.querySelector("output").textContent = `${shown} of ${cards.length} shown.`;
}

function visit(place) {
  current = place;
  const file = cards[place].closest("details");
  if (file) file.open = true;
  cards[place].focus({ preventScroll: true });
  links[place].scrollIntoView({ block: "nearest" });
  cards[place].scrollIntoView();
}

function step(event) {
  const direction = { j: 1, k: -1 }[event.key];
  if (!direction || event.ctrlKey || event.metaKey || event.altKey) return;
  let place = current + direction;
  while (cards[place]?.hidden) place += direction;
  if (cards[place]) visit(place);
}

if (form) {
  form.hidden = false;
  form.addEventListener("change", filter);
  links.forEach((link, place) => link.addEventListener("click", () => visit(place)));
  document.addEventListener("keydown", step);
  filter();
}
