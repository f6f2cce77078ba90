// The examples: unpacking them, as packing.py describes, and finding those that the filters ask for.
"use strict";

const [TRUTH, MAIN] = [0, 1]; // the first two maps

async function unpack(base64) {
  const text = atob(base64);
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
  data.typical = data.pairs.pop();
  return data;
}

// One map's hundredths over one sentence.
function weights(pair, map, side) {
  const [first, second = 0] = pair.tokens.map((tokens) => tokens.length);
  const start = map * (first + second) + side * first;
  return pair.values.subarray(start, start + pair.tokens[side].length);
}

// A map may have been worked out for the scored examples only, and is then all zeros elsewhere.
const hasMap = (pair, map) => pair.scored || pair.tokens.some((_, side) => weights(pair, map, side).some(Boolean));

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

// Whether a token, as it was written, is this word of the vocabulary. A sigma's lower case depends on its neighbours.
function isWord(token, word) {
  const plain = (text) => text.trim().toLowerCase().replaceAll("’", "'").replaceAll("ς", "σ").normalize();
  return plain(token) === plain(word);
}

const hasWords = (tokens, phrase) => phrase.split(" ").every((word) => tokens.some((token) => isWord(token, word)));

// For each token of a sentence, whether it is one of the chosen words, or a match covers some of it.
function matchedTokens(pair, side, { patterns, word }) {
  const matches = patterns.flatMap((pattern) => [...pair.texts[side].matchAll(pattern)]);
  let end = 0;
  return pair.tokens[side].map((token) => {
    const start = (end += token.length) - token.length;
    if (word && word.split(" ").some((each) => isWord(token, each))) return true;
    return matches.some((match) => match.index < start + token.trim().length && start < match.index + match[0].length);
  });
}

// A search that is an example's id finds that example alone.
function matchingPairs(data, { search, label, word, outcome, scope, order }) {
  const named = search.trim() ? data.pairs.filter((pair) => pair.id.trim() === search.trim()) : [];
  const patterns = named.length ? [] : searchPatterns(search);
  const pairs = (named.length ? named : data.pairs).filter(
    (pair) =>
      (!label || (pair.label ?? pair.predicted) === label) &&
      (!word || pair.tokens.some((tokens) => hasWords(tokens, word))) &&
      (!outcome || pair.outcome === outcome) &&
      (!scope || pair.scored) &&
      patterns.every((pattern) => pair.texts.some((text) => text.search(pattern) >= 0)),
  );
  // Agreement is at most 1, so an example without one comes last in either order.
  const key = (pair) => (pair.agreement === null ? 2 : Number(order) * pair.agreement);
  return { pairs: order ? pairs.sort((a, b) => key(a) - key(b)) : pairs, patterns, word };
}
