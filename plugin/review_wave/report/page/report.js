"use strict";
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const form = document.getElementById("filters");
const finder = document.getElementById("find");
const links = all("#index a");
const cards = links.map((link) => document.getElementById(link.hash.slice(1)));
const counts = (card) => !card.classList.contains("closed");
const values = (card, name) => (name === "tier" ? [card.dataset.tier] : JSON.parse(card.dataset.roles));
let current = -1;

function filter() {
  const chosen = new FormData(form);
  const passes = (card, name) => {
    const own = values(card, name);
    return !own.length || own.some((value) => chosen.getAll(name).includes(value));
  };
  cards.forEach((card, place) => {
    card.hidden = links[place].hidden = !(passes(card, "tier") && passes(card, "role"));
  });
  const open = cards.filter(counts);
  // Each box counts the open findings that it would show, given the other filter.
  for (const box of all("input", form)) {
    const other = box.name === "tier" ? "role" : "tier";
    const own = open.filter((card) => passes(card, other) && values(card, box.name).includes(box.value));
    box.nextElementSibling.textContent = own.length;
  }
  for (const file of all(".file:has(.finding)")) {
    const shown = all(".finding:not([hidden])", file).length;
    const badge = file.querySelector("summary .tag");
    if (badge.hidden !== !shown) file.open = shown > 0;
    badge.hidden = !shown;
    badge.textContent = `${shown} finding${shown === 1 ? "" : "s"}`;
  }
  for (const rows of all(".cites")) {
    let card = rows.nextElementSibling;
    while (card?.hidden) card = card.nextElementSibling;
    rows.classList.toggle("filtered", !card?.matches(".finding"));
  }
  const shown = open.filter((card) => !card.hidden).length;
  form.querySelector("output").textContent = `${shown} of ${open.length} open shown.`;
}

function mark(place) {
  links[current]?.removeAttribute("aria-current");
  links[(current = place)].setAttribute("aria-current", "true");
}

// Brings a finding or a file on screen, through any filter or closed section that hides it.
function visit(target) {
  if (!target?.matches(".finding, .file")) return;
  if (target.hidden) {
    form.reset();
    filter();
  }
  for (let part = target; part; part = part.parentElement) {
    if (part.matches("details")) part.open = true;
  }
  const place = cards.indexOf(target);
  if (place >= 0) {
    mark(place);
    links[place].scrollIntoView({ block: "nearest" });
  }
  (place >= 0 ? target : target.firstElementChild).focus({ preventScroll: true });
  target.scrollIntoView();
}

function followAddress() {
  visit(document.getElementById(location.hash.slice(1)));
}

function findFiles() {
  const words = finder.value.toLowerCase().split(/\s+/).filter(Boolean);
  const found = [];
  for (const name of words.length ? all(".file > summary code") : []) {
    if (words.every((word) => name.textContent.toLowerCase().includes(word))) {
      const href = `#${name.closest(".file").id}`;
      found.push(Object.assign(document.createElement("a"), { href, textContent: name.textContent }));
    }
  }
  if (words.length && !found.length) found.push("No file in the diff matches.");
  document.getElementById("files").replaceChildren(...found);
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target === finder) {
    if (event.key === "Enter") {
      event.preventDefault();
      document.querySelector("#files a")?.click();
    }
  } else if (event.key === "/" && finder) {
    event.preventDefault();
    finder.select();
  } else if (event.key === "j" || event.key === "k") {
    const direction = event.key === "j" ? 1 : -1;
    let place = current + direction;
    while (cards[place]?.hidden) place += direction;
    if (!cards[place]) return;
    visit(cards[place]);
    history.replaceState(null, "", links[place].hash);
  }
});
// A link to the current address changes nothing, so it would raise no event.
document.addEventListener("click", (event) => {
  if (event.target.closest("a")?.hash === location.hash) followAddress();
});
document.addEventListener("focusin", (event) => {
  const place = cards.indexOf(event.target.closest(".finding"));
  if (place >= 0) mark(place);
});
addEventListener("hashchange", followAddress);
addEventListener("beforeprint", () => {
  for (const part of all(".panel details, .file:has(.finding:not([hidden]))")) part.open = true;
});

if (form) {
  form.hidden = false;
  form.addEventListener("change", filter);
  filter();
}
if (finder) {
  finder.parentElement.hidden = false;
  finder.addEventListener("input", findFiles);
}
// The browser would otherwise put back the position from before a reload.
if (location.hash) history.scrollRestoration = "manual";
followAddress();
