// The pair browser. packing.py describes the packing. Text from the data only ever enters the page as text nodes.
"use strict";

const PAGE_SIZE = 20;
const [TRUTH, MAIN] = [0, 1]; // the first two maps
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
    pair.searched = [pair.id, pair.text, ...pair.tokens].join(" ").toLowerCase();
    pair.tokens = pair.tokens.map((sentence) => sentence.split(" "));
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

const decimal = (hundredths) => (hundredths / 100).toFixed(2);

function shaded(data, cell, hundredths) {
  const ramp = hundredths < 0 ? data.negativeRamp : data.ramp;
  const place = (Math.abs(hundredths) / 100) * (ramp.length - 1);
  const [from, to] = [ramp[Math.floor(place)], ramp[Math.ceil(place)]];
  cell.style.background = `rgb(${from.map((part, i) => Math.round(part + (to[i] - part) * (place % 1)))})`;
  cell.style.color = Math.abs(hundredths) >= 100 * data.darkFrom ? "#fff" : "#000";
  return cell;
}

function sentenceRow(data, pair, map, side, name, withValues) {
  const [values, truth] = [weights(pair, map, side), weights(pair, TRUTH, side)];
  const words = pair.tokens[side].map((token, i) => {
    const word = element("span", "word", element("span", truth[i] ? "marked" : "", token));
    if (withValues) word.append(element("small", "", decimal(values[i])));
    else word.title = decimal(values[i]);
    return shaded(data, word, values[i]);
  });
  return element("div", "row", element("span", "name", name), element("div", "words", ...words));
}

function similarityMatrix(data, pair) {
  if (!pair.matrix) return element("p", "caption", "This pair is too long for its matrix to be shown.");
  const [across, down] = pair.tokens;
  const head = element("tr", "", ...["", ...across].map((token) => element("th", "", token)));
  const rows = down.map((token, row) => {
    const values = across.map((_, column) => pair.matrix[column * down.length + row]);
    const cells = values.map((value) => shaded(data, element("td", "", decimal(value)), value));
    return element("tr", "", element("th", "", token), ...cells);
  });
  return element("div", "scroll", element("table", "matrix", head, ...rows));
}

// A map may have been worked out for the scored pairs only, and is then all zeros elsewhere.
const hasMap = (pair, map) => pair.scored || pair.tokens.some((_, side) => weights(pair, map, side).some(Boolean));

function everyMap(data, pair) {
  const maps = [...data.maps.keys()].filter((map) => hasMap(pair, map));
  const sentences = data.fields.flatMap((name, side) => [
    element("h4", "", name),
    ...maps.map((map) => sentenceRow(data, pair, map, side, data.maps[map], true)),
  ]);
  if (data.fields.length === 1) return sentences;
  return [...sentences, element("h4", "", "similarity of each two words"), similarityMatrix(data, pair)];
}

function card(data, pair) {
  const facts = element("div", "facts", element("b", "id", pair.id));
  const add = (text, className) => facts.append(element("span", className, text));
  if (pair.label) add(`label: ${pair.label}`);
  if (pair.predicted) {
    const mark = { right: "✓ ", wrong: "✗ " }[pair.outcome] ?? "";
    add(`${mark}predicted: ${pair.predicted} (${pair.confidence.toFixed(2)})`, pair.outcome);
  }
  add(pair.scored ? `agreement: ${pair.agreement?.toFixed(2) ?? "undefined"}` : "not scored", "agreement");
  if (!hasMap(pair, MAIN)) add(`no ${data.maps[MAIN]} map for this ${data.noun}`);

  const details = element("details", "", element("summary", "", data.fields.length === 1 ? "Every map" : "Every map, and the similarity matrix"));
  details.addEventListener("toggle", () => details.append(...everyMap(data, pair)), { once: true });
  const sentences = data.fields.map((name, side) => sentenceRow(data, pair, MAIN, side, name, false));
  return element("article", "", facts, ...sentences, details);
}

function matchingPairs(data) {
  const terms = byId("search").value.toLowerCase().split(/\s+/);
  const [label, outcome, scope, order] = ["label", "outcome", "scope", "order"].map((id) => byId(id).value);
  const pairs = data.pairs.filter(
    (pair) =>
      (!label || (pair.label ?? pair.predicted) === label) &&
      (!outcome || pair.outcome === outcome) &&
      (!scope || pair.scored) &&
      terms.every((term) => pair.searched.includes(term)),
  );
  // Agreement is at most 1, so a pair without one comes last in either order.
  const key = (pair) => (pair.agreement === null ? 2 : Number(order) * pair.agreement);
  return order ? pairs.sort((a, b) => key(a) - key(b)) : pairs;
}

function start(data) {
  const cards = byId("cards");
  let pairs = [];
  function showMore() {
    const shown = cards.childElementCount;
    cards.append(...pairs.slice(shown, shown + PAGE_SIZE).map((pair) => card(data, pair)));
    byId("more").hidden = cards.childElementCount === pairs.length;
  }
  function refresh() {
    pairs = matchingPairs(data);
    const [found, all] = [pairs, data.pairs].map((list) => list.length.toLocaleString("en"));
    byId("count").textContent = `${found} of ${all} ${data.noun}s`;
    cards.replaceChildren();
    showMore();
  }
  byId("label").disabled = !data.pairs.some((pair) => pair.label ?? pair.predicted);
  byId("outcome").disabled = !data.pairs.some((pair) => pair.outcome);
  byId("filters").addEventListener("input", refresh);
  byId("filters").addEventListener("submit", (event) => event.preventDefault());
  byId("more").addEventListener("click", showMore);
  refresh();
}

unpack().then(start);
