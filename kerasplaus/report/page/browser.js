// The browser of examples. packing.py describes the packing. Text from the data only ever enters the page as text nodes.
"use strict";

const PAGE_SIZE = 20;
const [TRUTH, MAIN] = [0, 1]; // the first two maps
const CONTROLS = ["search", "label", "outcome", "scope", "order"];
const byId = (id) => document.getElementById(id);

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

async function unpack() {
  const text = atob(byId("pair-data").textContent);
  const packed = new Uint8Array(text.length).map((_, i) => text.charCodeAt(i));
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  const newline = bytes.indexOf(10);
  const data = JSON.parse(new TextDecoder().decode(bytes.subarray(0, newline)));

  let offset = newline + 1;
  const take = (count) => new Int8Array(bytes.buffer, (offset += count) - count, count);
  for (const pair of data.pairs) {
    pair.tokens = pair.tokens.map((sentence) => sentence.split("\t"));
    pair.texts = pair.tokens.map((tokens) => tokens.join(""));
    const [first, second = 0] = pair.tokens.map((tokens) => tokens.length);
    pair.values = take(data.maps.length * (first + second));
    pair.matrix = second && first * second <= data.mostCells ? take(first * second) : null;
    pair.outcome = pair.label && pair.predicted ? (pair.label === pair.predicted ? "right" : "wrong") : null;
  }
  return data;
}

// One map's hundredths over one sentence.
function weights(pair, map, side) {
  const [first, second = 0] = pair.tokens.map((tokens) => tokens.length);
  const start = map * (first + second) + side * first;
  return pair.values.subarray(start, start + pair.tokens[side].length);
}

// A pattern for each word or quoted phrase. It matches whole words, in any case, with either apostrophe.
function searchPatterns(query) {
  // Scripts that are written without spaces have no edges of words to look for.
  const letter = String.raw`[[\p{L}\p{N}\p{M}_]--[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]]`;
  const isLetter = (character) => new RegExp(letter, "v").test(character);
  const terms = [...query.normalize().matchAll(/["“”]([^"“”]*)["“”]?|[^\s"“”]+/g)].map((m) => (m[1] ?? m[0]).trim());
  return terms.filter(Boolean).map((term) => {
    const body = term.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&").replace(/['’]/g, "['’]").replace(/\s+/g, "\\s+");
    const before = isLetter([...term][0]) ? `(?<!${letter})` : "";
    return new RegExp(before + body + (isLetter([...term].at(-1)) ? `(?!${letter})` : ""), "giv");
  });
}

// For each token of a sentence, whether a match covers some of it.
function matchedTokens(pair, side, patterns) {
  const matches = patterns.flatMap((pattern) => [...pair.texts[side].matchAll(pattern)]);
  let end = 0;
  return pair.tokens[side].map((token) => {
    const start = (end += token.length) - token.length;
    return matches.some((match) => match.index < start + token.trim().length && start < match.index + match[0].length);
  });
}

const decimal = (hundredths) => (hundredths / 100).toFixed(2);

function shaded(data, cell, hundredths) {
  const ramp = hundredths < 0 ? data.negativeRamp : data.ramp;
  const place = (Math.abs(hundredths) / 100) * (ramp.length - 1);
  const [from, to] = [ramp[Math.floor(place)], ramp[Math.ceil(place)]];
  cell.style.background = `rgb(${from.map((part, i) => Math.round(part + (to[i] - part) * (place % 1)))})`;
  cell.style.color = Math.abs(hundredths) >= 100 * data.darkFrom ? "#fff" : "#000";
  return cell;
}

// The words are inline, with the text's own spaces between them, so that it can be copied and found as it was written.
function sentenceRow(data, pair, map, side, name, { withValues = false, patterns = [] }) {
  const [values, truth] = [weights(pair, map, side), weights(pair, TRUTH, side)];
  const matched = matchedTokens(pair, side, patterns);
  const words = element("div", withValues ? "words valued" : "words");
  words.dir = "auto";
  pair.tokens[side].forEach((token, i) => {
    const word = element("span", "word", element(matched[i] ? "mark" : "span", truth[i] ? "marked" : "", token.trim()));
    if (withValues) word.append(element("small", "", decimal(values[i])));
    else word.title = decimal(values[i]);
    words.append(shaded(data, word, values[i]), token.endsWith(" ") ? " " : "");
  });
  return element("div", "row", element("span", "name", name), words);
}

function similarityMatrix(data, pair) {
  if (!pair.matrix) return element("p", "caption", "This pair is too long for its matrix to be shown.");
  const [across, down] = pair.tokens.map((tokens) => tokens.map((token) => token.trim()));
  const head = element("thead", "", element("tr", "", ...["", ...across].map((token) => element("th", "", token))));
  const rows = down.map((token, row) => {
    const values = across.map((_, column) => pair.matrix[column * down.length + row]);
    const cells = values.map((value) => shaded(data, element("td", "", decimal(value)), value));
    return element("tr", "", element("th", "", token), ...cells);
  });
  const table = element("table", "matrix", head, element("tbody", "", ...rows));
  const letters = across.reduce((sum, token) => sum + Math.max(token.length, 5) + 2, 14);
  table.style.setProperty("--on-paper", Math.min(1, 85 / letters));
  return element("div", "scroll tall", table);
}

// A map may have been worked out for the scored examples only, and is then all zeros elsewhere.
const hasMap = (pair, map) => pair.scored || pair.tokens.some((_, side) => weights(pair, map, side).some(Boolean));

function everyMap(data, pair) {
  const maps = [...data.maps.keys()].filter((map) => hasMap(pair, map));
  const sentences = data.fields.flatMap((name, side) => [
    element("h4", "", name),
    ...maps.map((map) => sentenceRow(data, pair, map, side, data.maps[map], { withValues: true })),
  ]);
  if (data.fields.length === 1) return sentences;
  return [...sentences, element("h4", "", "similarity of each two words"), similarityMatrix(data, pair)];
}

function card(data, pair, patterns) {
  const link = element("a", "id", pair.id);
  link.href = `#${new URLSearchParams({ search: pair.id })}`;
  link.title = `A link to this ${data.noun}`;
  const facts = element("div", "facts", link);
  const add = (text, className) => facts.append(element("span", className, text));
  if (pair.label) add(`label: ${pair.label}`);
  if (pair.predicted) {
    const mark = { right: "✓ ", wrong: "✗ " }[pair.outcome] ?? "";
    add(`${mark}predicted: ${pair.predicted} (${pair.confidence.toFixed(2)})`, pair.outcome);
  }
  add(`agreement: ${pair.agreement?.toFixed(2) ?? "undefined"}`, "agreement");
  if (!pair.scored) add("not in the figures above");
  if (!hasMap(pair, MAIN)) add(`no ${data.maps[MAIN]} map for this ${data.noun}`);

  const more = data.fields.length === 1 ? "Every map" : "Every map, and the similarity matrix";
  const details = element("details", "", element("summary", "", more));
  details.addEventListener("toggle", () => details.append(...everyMap(data, pair)), { once: true });
  const sentences = data.fields.map((name, side) => sentenceRow(data, pair, MAIN, side, name, { patterns }));
  return element("article", "", facts, ...sentences, details);
}

// A search that is an example's id finds that example alone.
function matchingPairs(data) {
  const [search, label, outcome, scope, order] = CONTROLS.map((id) => byId(id).value);
  const named = data.pairs.filter((pair) => pair.id === search.trim());
  const patterns = named.length ? [] : searchPatterns(search);
  const pairs = (named.length ? named : data.pairs).filter(
    (pair) =>
      (!label || (pair.label ?? pair.predicted) === label) &&
      (!outcome || pair.outcome === outcome) &&
      (!scope || pair.scored) &&
      patterns.every((pattern) => pair.texts.some((text) => text.search(pattern) >= 0)),
  );
  // Agreement is at most 1, so an example without one comes last in either order.
  const key = (pair) => (pair.agreement === null ? 2 : Number(order) * pair.agreement);
  return { pairs: order ? pairs.sort((a, b) => key(a) - key(b)) : pairs, patterns };
}

function start(data) {
  const cards = byId("cards");
  let found;
  function showMore() {
    const shown = cards.childElementCount;
    cards.append(...found.pairs.slice(shown, shown + PAGE_SIZE).map((pair) => card(data, pair, found.patterns)));
    byId("more").hidden = cards.childElementCount === found.pairs.length;
    return cards.children[shown];
  }
  function refresh() {
    found = matchingPairs(data);
    const [some, all] = [found.pairs, data.pairs].map((list) => list.length.toLocaleString("en"));
    const unranked = byId("order").value ? found.pairs.filter((pair) => pair.agreement === null).length : 0;
    const last = unranked ? `. ${unranked.toLocaleString("en")} lack highlights or the map, and come last` : "";
    byId("count").textContent = `${some} of ${all} ${data.noun}s${last}`;
    cards.replaceChildren();
    showMore();
  }
  function writeAddress() {
    const state = new URLSearchParams(CONTROLS.map((id) => [id, byId(id).value]).filter(([, value]) => value));
    history.replaceState(null, "", `#${state.size ? state : "pairs"}`);
  }
  function readAddress() {
    if (!location.hash.includes("=")) return refresh(); // a section's anchor
    const state = new URLSearchParams(location.hash.slice(1));
    for (const id of CONTROLS) byId(id).value = state.get(id) ?? "";
    refresh();
    byId("pairs").scrollIntoView();
  }
  byId("label").disabled = !data.pairs.some((pair) => pair.label ?? pair.predicted);
  byId("outcome").disabled = !data.pairs.some((pair) => pair.outcome);
  byId("filters").addEventListener("input", () => (refresh(), writeAddress()));
  byId("filters").addEventListener("submit", (event) => event.preventDefault());
  byId("more").addEventListener("click", () => showMore().querySelector("a").focus());
  addEventListener("hashchange", readAddress);
  readAddress();
}

// Each picture is in the page once, and its link borrows it.
for (const link of document.querySelectorAll("a.png")) link.href = link.closest("figure").querySelector("img").src;

addEventListener("beforeprint", () => {
  const folded = [...document.querySelectorAll("section > details:not([open])")];
  for (const details of folded) details.open = true;
  addEventListener("afterprint", () => folded.forEach((details) => (details.open = false)), { once: true });
});

unpack().then(start);
