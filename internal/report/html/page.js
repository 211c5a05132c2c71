"use strict";
const byId = (id) => document.getElementById(id);
const findings = [...document.querySelectorAll(".finding")];

function filter() {
  const words = byId("search").value.toLowerCase().split(/\s+/);
  const fits = (control, value) => byId(control).value === "" || byId(control).value === value;
  for (const finding of findings) {
    const text = (finding.querySelector("summary").textContent + " " + finding.querySelector("dl").textContent).toLowerCase();
    finding.hidden = !fits("rule", finding.dataset.rule) || !fits("severity", finding.dataset.severity) ||
      !words.every((word) => text.includes(word)) || Boolean(byId("new")?.checked && "known" in finding.dataset);
  }
  for (const cause of document.querySelectorAll(".cause")) {
    cause.hidden = !cause.querySelector(".finding:not([hidden])");
  }
  // Unfold the folded findings while a filter is active, so that every match is visible.
  const isFiltered = findings.some((finding) => finding.hidden);
  for (const rest of document.querySelectorAll(".rest")) {
    rest.hidden = !rest.querySelector(".finding:not([hidden])");
    rest.open = isFiltered;
  }
  byId("shown").textContent = `${findings.filter((finding) => !finding.hidden).length} of ${findings.length} shown`;
}

function openLinked() {
  const linked = findings.find((finding) => "#" + finding.id === location.hash);
  if (linked) {
    linked.open = true;
    linked.closest(".rest")?.setAttribute("open", "");
    linked.scrollIntoView();
  }
}

if (findings.length > 0) {
  byId("filter").hidden = false;
  byId("filter").addEventListener("input", filter);
  byId("filter").addEventListener("submit", (event) => event.preventDefault());
  addEventListener("hashchange", openLinked);
  filter();
  openLinked();
}

byId("theme").hidden = false;
byId("theme").addEventListener("click", () => {
  const root = document.documentElement;
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = isDark ? "light" : "dark";
});
