"use strict";

// Users' text only ever becomes a text node.
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat(2).filter((child) => child || child === 0));
  return element;
}
const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const line = (kind, [x1, y1], [x2, y2]) => svg("line", { class: kind, x1, y1, x2, y2 });
const find = (selector) => document.querySelector(selector);
const percent = (share) => (share < 0.01 ? "<1 %" : `${Math.round(100 * share)} %`);
const subscript = (text) => text.replace(/\d/g, (digit) => "₀₁₂₃₄₅₆₇₈₉"[digit]);

function choose(element) {
  element.parentNode.querySelector(".chosen")?.classList.remove("chosen");
  element.classList.add("chosen");
}

// Molecules

const place = (atom) => [atom[0], -atom[1]];
const isLabelled = (atom) => atom[2] !== "C" || atom[4] !== 0;

function drawBond({ atoms, rings }, [a, b, order]) {
  const [[x1, y1], [x2, y2]] = [place(atoms[a]), place(atoms[b])];
  const [dx, dy] = [x2 - x1, y2 - y1];
  const stroke = (aside, trim) => {
    const [from, to] = [a, b].map((end) => Math.max(trim, isLabelled(atoms[end]) ? 0.3 : 0));
    const at = (along) => [x1 + along * dx - aside * dy, y1 + along * dy + aside * dx];
    return line("bond", at(from), at(1 - to));
  };
  if (order === 1) return [stroke(0, 0)];
  if (order === 3) return [-0.15, 0, 0.15].map((aside) => stroke(aside, 0));
  const ring = rings.find((members) => members.includes(a) && members.includes(b));
  if (!ring) return [stroke(-0.09, 0), stroke(0.09, 0)];
  const inwards = ring.map((i) => place(atoms[i])).reduce((sum, [x, y]) => sum + (y - y1) * dx - (x - x1) * dy, 0);
  return [stroke(0, 0), stroke(0.18 * Math.sign(inwards), 0.14)];
}

function drawLabel({ atoms, bonds }, index) {
  const [x, y] = place(atoms[index]);
  const [, , symbol, hydrogens, charge] = atoms[index];
  const pull = bonds.reduce((sum, [a, b]) => sum + (a === index ? atoms[b][0] - x : b === index ? atoms[a][0] - x : 0), 0);
  const h = hydrogens ? "H" + (hydrogens > 1 ? subscript(`${hydrogens}`) : "") : "";
  const sign = charge ? (charge > 0 ? "⁺" : "⁻").repeat(Math.abs(charge)) : "";
  const isLeft = pull > 0.3 && !sign; // The rest of the label points away from the bonds.
  const position = { x: x + (isLeft ? 0.33 : -0.33), y, "text-anchor": isLeft ? "end" : "start" };
  return svg("text", { class: symbol, ...position }, isLeft ? h + symbol : symbol + h + sign);
}

function halo({ atoms, bonds }, packed) {
  const has = (atom) => (BigInt(`0x${packed}`) >> BigInt(atom)) & 1n;
  return [...atoms.map((_, i) => [i, i]), ...bonds]
    .filter(([a, b]) => has(a) && has(b))
    .map(([a, b]) => line("halo", place(atoms[a]), place(atoms[b])));
}

function drawMolecule(candidate) {
  const [xs, ys] = [0, 1].map((axis) => candidate.atoms.map((atom) => place(atom)[axis]));
  const span = (values, least) => {
    const [low, high] = [Math.min(...values), Math.max(...values)];
    const size = Math.max(high - low + 3.6, least);
    return [(low + high - size) / 2, size];
  };
  const [[left, width], [top, height]] = [span(xs, 12), span(ys, 8)];
  return svg(
    "svg",
    { class: "molecule", viewBox: `${left} ${top} ${width} ${height}`, role: "img", "aria-label": candidate.smiles },
    svg("g", { class: "shared" }, halo(candidate, candidate.shared)),
    svg("g", { class: "fragment" }),
    candidate.bonds.map((bond) => drawBond(candidate, bond)),
    candidate.atoms.map((atom, i) => isLabelled(atom) && drawLabel(candidate, i)),
  );
}

// Spectra

function drawMirror(entry, candidate, onPoint) {
  const [width, height, margin] = [600, 300, 20];
  const all = [...entry.measured, ...(candidate?.simulated ?? [])].map(([mz]) => mz);
  const [low, high] = [0.9 * Math.min(entry.precursor, ...all), 1.03 * entry.precursor + 1];
  const at = (mz, size) => [((mz - low) / (high - low)) * width, height / 2 - size * (height / 2 - margin)];
  const explained = new Map((candidate?.peaks ?? []).map((peak) => [peak[0], peak]));
  const peaks = [
    ...entry.measured.map(([mz, size]) => {
      const [, formula, atoms, ppm] = explained.get(mz) ?? [];
      const isPrecursor = Math.abs(mz - entry.precursor) < 0.5;
      const about = formula ? `${subscript(formula)}, ${ppm} ppm` : isPrecursor ? "precursor" : "not explained";
      return { mz, size, atoms, kind: formula ? "explained" : "", text: `Measured ${mz.toFixed(4)}: ${about}` };
    }),
    ...(candidate?.simulated ?? []).map(([mz, formula, atoms, size]) => (
      { mz, size: -size, atoms, kind: "simulated", text: `Simulated ${mz.toFixed(4)}: ${subscript(formula)}` }
    )),
  ];
  for (const peak of peaks) peak.line = line(`peak ${peak.kind}`, at(peak.mz, 0), at(peak.mz, peak.size));

  const step = [5, 10, 20, 50, 100, 200, 500].find((size) => (high - low) / size < 9) ?? high;
  const ticks = Array.from({ length: 10 }, (_, i) => step * (Math.ceil(low / step) + i)).filter((mz) => mz < high);
  const plot = svg(
    "svg",
    { class: "mirror", viewBox: `-12 0 ${width + 24} ${height + 4}`, role: "img", "aria-label": "Mirror plot" },
    ticks.map((mz) => svg("text", { x: at(mz, 0)[0], y: height, "text-anchor": "middle" }, mz)),
    svg("text", { y: 12 }, "measured (square-root scale, against m/z)"),
    svg("text", { y: height - margin }, candidate?.simulated.length ? "simulated" : "not simulated"),
    line("axis", at(low, 0), at(high, 0)),
    peaks.map((peak) => peak.line),
  );
  const point = (chosen) => {
    for (const peak of peaks) peak.line.classList.toggle("lit", peak === chosen);
    onPoint(chosen);
  };
  plot.onpointermove = ({ clientX, clientY }) => {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(plot.getScreenCTM().inverse());
    // Of peaks that stand close together, the taller is easier to hit.
    const miss = ({ mz, size }) => Math.abs(at(mz, 0)[0] - x) - 2 * Math.abs(size);
    const near = peaks.filter((peak) => peak.size > 0 === y < height / 2 && miss(peak) < 10);
    point(near.sort((a, b) => miss(a) - miss(b))[0]);
  };
  plot.onpointerleave = () => point();
  return plot;
}

// One result

function drawFocus(entry, candidate) {
  const molecule = candidate ? drawMolecule(candidate) : html("div", {});
  const hint = candidate ? "Point at a peak to light up its fragment." : "";
  const pointed = html("p", { id: "pointed", class: "faint" }, hint);
  const mirror = drawMirror(entry, candidate, (peak) => {
    pointed.textContent = peak?.text ?? hint;
    molecule.querySelector(".fragment")?.replaceChildren(...halo(candidate, peak?.atoms ?? "0"));
  });
  const names = candidate && [candidate.smiles, candidate.inchikey, candidate.identifier];
  const caption = names?.map((text) => html("p", { class: "faint" }, text));
  return [html("div", {}, molecule, caption), html("div", {}, mirror, pointed)];
}

function drawCard(entry, candidate) {
  const { rank, confidence, score, similarity, source, name, formula } = candidate;
  const fit = similarity === null ? "not simulated" : `similarity ${similarity.toFixed(2)}`;
  const card = html(
    "button",
    { class: "card" },
    html("b", {}, `${rank}. `, confidence === null ? `score ${score.toFixed(2)}` : percent(confidence)),
    drawMolecule(candidate),
    html("span", {}, name, formula !== entry.formula && ` ${subscript(formula)}`),
    html("span", { class: "faint" }, `${fit}, ${source}`),
  );
  card.onclick = () => {
    choose(card);
    find("#focus").replaceChildren(...drawFocus(entry, candidate));
  };
  return card;
}

function show(entry) {
  choose(entry.row);
  const formulas = entry.formulas.map((f) => `${subscript(f.formula)} ${f.adduct}, ${f.error_ppm.toFixed(1)} ppm`
    + (entry.formulas.length > 1 ? ` (${percent(f.probability)})` : ""));
  const cards = entry.candidates.map((candidate) => drawCard(entry, candidate));
  const notes = [
    cards.length && "A candidate is a hypothesis, not an identification.",
    cards.length && entry.candidates[0].confidence !== null && "The percentage is its chance of being the true structure.",
    entry.substructure && `Blue marks what the leading candidates share: ${entry.substructure}`,
    entry.undrawn && `${entry.undrawn} more candidates are not drawn: ask for TSV to get them all.`,
  ];
  find("main").replaceChildren(html(
    "article",
    {},
    html("h2", {}, entry.id),
    html("p", {}, formulas.join("; ")),
    entry.message && html("p", {}, entry.status === "ok" ? "Note" : entry.status.replace("_", " "), ": ", entry.message),
    html("div", { id: "focus" }, !cards.length && entry.measured && drawFocus(entry)),
    html("div", { id: "cards" }, cards),
    html("p", { class: "faint" }, notes.filter(Boolean).join(" ")),
    html("p", { class: "faint" }, `${entry.file}; frigid ${entry.version}; ${entry.bundle}; ${entry.settings}; seed ${entry.seed}`),
  ));
  cards[0]?.click();
}

// The table

const COLUMNS = [
  ["Spectrum", (entry) => entry.id],
  ["m/z", (entry) => entry.precursor, (mz) => mz.toFixed(4)],
  ["Minutes", (entry) => entry.retention_time, (seconds) => (seconds / 60).toFixed(2)],
  ["Formula", (entry) => (entry.status === "ok" ? entry.formula : entry.status.replace("_", " "))],
  ["Confidence", (entry) => entry.candidates[0]?.confidence, percent],
];
const COLLATOR = new Intl.Collator(undefined, { numeric: true });

function sortBy(entries, value, direction) {
  const compare = (a, b) => (typeof a === "number" ? a - b : COLLATOR.compare(a, b));
  const [known, unknown] = [true, false].map((wanted) => entries.filter((entry) => (value(entry) != null) === wanted));
  known.sort((a, b) => direction * compare(value(a), value(b)));
  for (const entry of [...known, ...unknown]) find("tbody").append(entry.row);
}

function drawTable(entries) {
  const columns = COLUMNS.filter(([, value]) => entries.some((entry) => value(entry) != null));
  for (const [title, value, format] of columns) {
    const heading = html("th", { class: format ? "number" : "" }, html("button", {}, title));
    heading.onclick = () => {
      const isRising = heading.ariaSort ? heading.ariaSort !== "ascending" : title !== "Confidence";
      for (const other of heading.parentNode.children) other.ariaSort = null;
      heading.ariaSort = isRising ? "ascending" : "descending";
      sortBy(entries, value, isRising ? 1 : -1);
    };
    find("thead tr").append(heading);
  }
  for (const entry of entries) {
    const cells = columns.map(([, value, format]) =>
      html("td", { class: format ? "number" : "" }, value(entry) != null && (format ?? String)(value(entry))));
    entry.row = html("tr", { class: entry.status === "ok" ? "" : "unanswered" }, cells);
    entry.row.onclick = () => show(entry);
    const names = entry.candidates.flatMap((c) => [c.smiles, c.inchikey, c.name, c.identifier]);
    entry.words = [entry.id, entry.status, entry.formula, entry.precursor, entry.file, ...names].join("\n").toLowerCase();
    find("tbody").append(entry.row);
  }
}

addEventListener("DOMContentLoaded", () => {
  const blocks = [...document.querySelectorAll('script[type="application/json"]')];
  // The last may have been cut off by a killed run.
  const entries = blocks.filter((block) => block.nextSibling).map((block) => JSON.parse(block.text));
  drawTable(entries);
  const answered = entries.filter((entry) => entry.status === "ok").length;
  find("#tally").textContent = `${entries.length} spectra, ${answered} answered`;
  find("#search").oninput = ({ target }) => {
    for (const entry of entries) entry.row.hidden = !entry.words.includes(target.value.trim().toLowerCase());
  };
  find("#list").onkeydown = (event) => {
    const rows = [...find("tbody").rows].filter((row) => !row.hidden);
    const next = rows[rows.indexOf(find("tr.chosen")) + { ArrowDown: 1, ArrowUp: -1 }[event.key]];
    if (next) {
      event.preventDefault();
      next.click();
      next.scrollIntoView({ block: "nearest" });
    }
  };
  if (entries.length) show(entries[0]);
});
