"use strict";
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const form = document.getElementById("filters");
const finder = document.getElementById("find");
const found = document.getElementById("files");
const notice = document.getElementById("notice");
const links = all("#index a");
const cards = links.map((link) => document.getElementById(link.hash.slice(1)));
const counts = (card) => !card.classList.contains("closed");
const values = (card, name) => (name === "tier" ? [card.dataset.tier] : JSON.parse(card.dataset.roles));
let current = -1;
// Where the page was when `current` was last set, to tell whether the reader has scrolled since.
let markedAt = 0;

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
    const badge = file.querySelector(".badge");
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
  links[(current = place)]?.setAttribute("aria-current", "true");
  markedAt = scrollY;
}

function say(words) {
  notice.textContent = words;
  notice.hidden = !words;
}

// Brings anything on screen, through any filter or closed section that hides it.
function visit(target) {
  if (target.matches(".finding[hidden]")) {
    form.reset();
    filter();
  }
  for (let part = target; part; part = part.parentElement) {
    if (part.matches("details")) part.open = true;
  }
  document.querySelector(".sought")?.classList.remove("sought");
  if (target.matches("li, .rows div")) target.classList.add("sought");
  const place = cards.indexOf(target);
  links[place]?.scrollIntoView({ block: "nearest" });
  const focused = target.matches(".file") ? target.firstElementChild : target;
  if (focused.tabIndex < 0) focused.tabIndex = -1;
  focused.focus({ preventScroll: true });
  target.scrollIntoView();
  if (place >= 0) mark(place);
}

// An address is an id, the start of a finding's, or a file's with ":LINE".
function followAddress() {
  const [id, line] = location.hash.slice(1).split(":");
  say("");
  if (!id) return;
  // The browser would otherwise put back the position from before a reload.
  history.scrollRestoration = "manual";
  const alike = cards.filter((card) => card.id.startsWith(id));
  const target = document.getElementById(id) ?? (alike.length === 1 ? alike[0] : null);
  if (!target) {
    const finding = id.match(/^finding-(.*)/)?.[1];
    if (alike.length) return say(`More than one finding starts with ${finding ?? id}.`);
    return say(finding ? `This report has no finding ${finding}. It may be from another review.` : `This report has no "${id}".`);
  }
  const distance = (row) => Math.abs(row.dataset.n - line);
  const rows = line ? all('.rows div:not([data-n=""])', target) : [];
  const nearest = rows.reduce((best, row) => (distance(row) < distance(best) ? row : best), rows[0]);
  if (line && (!nearest || distance(nearest))) say(`Line ${line} is not in the diff.`);
  visit(nearest ?? target);
}

// Goes down the list from the current finding, or from where the reader has scrolled to.
function walk(direction) {
  const box = (card) => (card.checkVisibility() ? card : card.closest(".file")).getBoundingClientRect();
  const shown = cards.filter((card) => !card.hidden);
  const isSeen = (card) => box(card).bottom > 0 && box(card).top < innerHeight;
  const hasLeft = current >= 0 ? !isSeen(cards[current]) : scrollY > document.querySelector("main").offsetTop;
  let next;
  if (hasLeft && scrollY !== markedAt) {
    const ahead = shown.filter((card) => box(card).top * direction >= 0);
    next = ahead.sort((a, b) => (box(a).top - box(b).top) * direction)[0];
  } else {
    const ahead = shown.filter((card) => (cards.indexOf(card) - current) * direction > 0);
    next = ahead.at(direction > 0 ? 0 : -1);
  }
  say(next ? "" : `There is no ${direction > 0 ? "further" : "earlier"} finding.`);
  if (!next) return;
  visit(next);
  history.replaceState(null, "", `#${next.id}`);
  history.scrollRestoration = "manual";
}

function findFiles() {
  const [, query, line] = finder.value.trim().toLowerCase().match(/^(?:\.\/)?(.*?)(?::(\d*)(?::.*)?)?$/);
  const words = query.split(/\s+/).filter(Boolean);
  // The whole path, then whole names at its end, then the start of a name, then anywhere.
  const rank = (path) => [path === query, path.endsWith(`/${query}`), `/${path}`.includes(`/${query}`), true].indexOf(true);
  const places = new Map();
  for (const part of words.length ? [...all("[data-path]:not(.finding)"), ...all(".finding[data-path]")] : []) {
    const { path } = part.dataset;
    if (!places.has(path) && words.every((word) => path.toLowerCase().includes(word))) places.set(path, part);
  }
  const paths = [...places.keys()].sort((a, b) => rank(a.toLowerCase()) - rank(b.toLowerCase()) || a.length - b.length);
  const choices = paths.map((path) => {
    const part = places.get(path);
    const at = line && part.matches(".file") ? `:${line}` : "";
    const link = Object.assign(document.createElement("a"), { href: `#${part.id}${at}`, textContent: path + at });
    const note = part.matches(".finding") ? "has a finding" : part.dataset.note;
    if (note) link.append(Object.assign(document.createElement("small"), { textContent: note }));
    return link;
  });
  found.replaceChildren(...(words.length && !choices.length ? ["No file of this report matches."] : choices));
  choices[0]?.setAttribute("aria-current", "true");
}

finder.addEventListener("keydown", (event) => {
  const chosen = found.querySelector("[aria-current]");
  if (event.key === "Escape") {
    finder.value = "";
    findFiles();
    finder.blur();
  } else if (event.key === "Enter") {
    event.preventDefault();
    chosen?.click();
  } else if (event.key === "ArrowDown" || event.key === "ArrowUp") {
    event.preventDefault();
    const next = event.key === "ArrowDown" ? chosen?.nextElementSibling : chosen?.previousElementSibling;
    if (!next) return;
    chosen.removeAttribute("aria-current");
    next.setAttribute("aria-current", "true");
    next.scrollIntoView({ block: "nearest" });
  }
});
document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target === finder) return;
  if (event.key === "/") {
    event.preventDefault();
    finder.focus();
    finder.select();
  } else if (event.key === "j" || event.key === "k") {
    walk(event.key === "j" ? 1 : -1);
  }
});
document.addEventListener("click", ({ target }) => {
  if (target.matches("#walk button")) return walk(Number(target.value));
  say("");
  // A link to the current address changes nothing, so it would raise no event.
  if (target.closest("a")?.hash === location.hash) followAddress();
  if (target.matches(".commands button")) {
    getSelection().selectAllChildren(target.previousElementSibling);
    navigator.clipboard?.writeText(target.previousElementSibling.textContent).then(() => say("Copied."), () => {});
  }
});
document.addEventListener("focusin", (event) => {
  const place = cards.indexOf(event.target.closest(".finding"));
  if (place >= 0) mark(place);
});
addEventListener("hashchange", followAddress);
addEventListener("beforeprint", () => {
  for (const part of all(".panel details, .file:has(.finding:not([hidden]))")) part.open = true;
});

for (const control of all("#filters, search, #walk, .commands button")) control.hidden = false;
finder.addEventListener("input", findFiles);
if (form) {
  filter();
  form.addEventListener("change", () => {
    filter();
    mark(-1);
  });
}
followAddress();
