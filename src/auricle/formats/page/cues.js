// Subtitle cues. This follows cues.py, cue_words.py and cue_times.py, which explain the numbers.

const LINE_WIDTH = 42, MOST_MARKS = 4, SHORTEST = 0.501, READABLE = 1, LONGEST = 7, CHARACTERS_PER_SECOND = 17;
const COST = { clause: 0.25, word: 1, tied: 2, letter: 3, segments: 2.5, crosstalk: 1.5, turns: 6.5, furtherTurn: 2, thirdLine: 8, borrowing: 45, imbalance: 16 };
const PAUSE = 0.3, SHARE_AT_PAUSE = 0.4, CROSSTALK = 0.05;

const width = (text) => [...text].length + (text.match(/[\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\uff00-\uff60\u{20000}-\u{3ffff}\p{Emoji_Presentation}]/gu)?.length ?? 0);
const nameLabel = (speaker) => oneLine(speaker ?? "").trim().replace(/.$/u, "$&:");
const fits = (label, first, taken) => (label ? width(label) + 1 : 0) + taken - (first.text[0] === " ") <= first.room;
const secondsBetween = (opening, closing) => closing.time - opening.time + Math.max(opening.silence - SHORTEST, 0);

function sharedLabel(speaker) {
  let label = [...nameLabel(speaker)].slice(0, LINE_WIDTH / 2 + 1);
  while (width(label.join("")) > LINE_WIDTH / 2) label = [...label.slice(0, -3), "…", ":"];
  return label.join("") || "-";
}

// A browser knows no abbreviations, so a full stop after a number or a short word is taken for one.
function breakCost(text, following) {
  if (following === undefined || /([?!。？！؟।]|\p{L}{5}\.)["'”’»)\]」』]*$/u.test(text) && !/^\s*\p{Ll}/u.test(following)) return 0;
  if (/([,;:，、；：،—…?!]|\.\.)["'”’»)\]」』]*$/.test(text) || (isUnspaced(text.at(-1)) && following[0] === " ")) return COST.clause;
  return text.endsWith(".") || /^[ぁ-ゖ]/.test(following) ? COST.tied : COST.word;
}

function cueWords({ segments, language }, named) {
  const found = [], voices = [];
  [...segments].sort((a, b) => a.start - b.start).forEach((segment, number) => {
    const { speaker } = segment, rightToLeft = isRightToLeft(segment.text, segment.language ?? language), label = nameLabel(speaker);
    const room = LINE_WIDTH - MOST_MARKS * `${label} ${segment.text}`.split(/\s+/).some((word) => isRightToLeft(word));
    let voice = voices.find((other) => other.speaker === speaker && other.busyUntil <= segment.start);
    if (!voice) voices.push(voice = { speaker, lane: voices.length, busyUntil: 0 });
    const words = wholeWords(segment)
      .map((word) => ({ ...word, word: oneLine(word.word).replace(/^\s+|\s\s+/g, " ").trimEnd() })).filter(({ word }) => word);
    if (!words.length) return;
    const asWords = named && found.at(-1)?.voice.speaker !== speaker && width(label) > room;
    if (asWords || !isUnspaced([...words[0].word][0])) words[0].word = ` ${words[0].word.trimStart()}`;
    if (asWords) words.unshift(...spread(splitWords(` ${label}`), words[0].start, words[0].start));
    words.forEach((whole, index) => {
      const parts = width(whole.word.trim()) <= room ? [whole] : spread(whole.word.match(/\s*\S\p{M}{0,7}/gu), whole.start, whole.end);
      for (const part of parts) {
        const { word: text, start, end } = part, middle = (voice.busyUntil = Math.max(voice.busyUntil, (start + end) / 2));
        const cost = part === parts.at(-1) ? breakCost(whole.word, words[index + 1]?.word) : COST.letter;
        found.push({ text, width: width(text), start, end, middle, cost, voice, segment: number, rightToLeft, room });
      }
    });
  });
  return found.sort((a, b) => a.middle - b.middle);
}

function bordersOf(words, duration) {
  const starts = words.map((word) => word.start);
  for (let index = words.length - 2; index >= 0; index--) starts[index] = Math.min(starts[index], starts[index + 1]);
  let end = 0;
  const found = words.map((word, index) => {
    const start = starts[index], silence = start - end;
    const time = index && silence < 0 ? Math.min(Math.max((start + end) / 2, words[index - 1].middle), word.middle) : start;
    end = Math.max(end, word.end);
    return { time, silence };
  });
  return [...found, { time: Math.max(duration, end), silence: Math.max(duration - end, 0) }];
}

function firmBorders(words, edges) {
  const cuts = [...edges.keys()].filter((index) => words[index]?.segment !== words[index - 1]?.segment);
  const readable = (from, to) => to !== undefined && from !== undefined && secondsBetween(edges[from], edges[to]) >= READABLE;
  return new Set(cuts.filter((cut, n) => edges[cut].silence >= 0 && readable(cuts[n - 1], cut) && readable(cut, cuts[n + 1])));
}

// The voices of a cue from the top, each with its label; null if their words do not fit.
function labelsOf({ parts, upper, crosstalk }, previous, named) {
  const own = [...parts.values()];
  if (own.length === 1) {
    const [{ first }] = own, { voice } = first;
    const goesOn = previous.labels.length === 1 && previous.labels[0].voice.speaker === voice.speaker;
    let label = named && !goesOn ? nameLabel(voice.speaker) : "";
    if (width(label) > first.room) label = "";
    return !upper || fits(label, first, upper) ? [{ voice, label }] : null;
  }
  const byName = (a, b) => (a.speaker === b.speaker ? a.lane - b.lane : (a.speaker ?? "") < (b.speaker ?? "") ? -1 : 1);
  own.sort((a, b) => (crosstalk ? byName(a.first.voice, b.first.voice) : a.first.middle - b.first.middle));
  const labels = own.map(({ first: { voice } }) => ({ voice, label: sharedLabel(named ? voice.speaker : null) }));
  return own.every(({ first, taken }, n) => fits(labels[n].label, first, taken)) ? labels : null;
}

function draftCost({ parts, upper, lower, changes, crosstalk }) {
  const cost = 1 + (1 - (upper + lower) / (2 * LINE_WIDTH)) ** 2;
  if (parts.size === 1) return cost + (changes ? COST.segments : 0);
  return cost + COST.thirdLine * (parts.size - 2) + (crosstalk ? COST.crosstalk : COST.turns + COST.furtherTurn * (changes - 1));
}

function cut(words, edges, named) {
  const best = [{ cost: 0, labels: [], debt: 0 }], firm = firmBorders(words, edges);
  for (let end = 1; end <= words.length; end++) {
    const last = words[end - 1], { silence } = edges[end];
    const breaking = last.cost * (silence >= PAUSE ? SHARE_AT_PAUSE : 1) + Math.min(Math.max(-silence, 0), 1);
    const draft = { parts: new Map(), upper: 0, lower: 0, changes: 0, crosstalk: false };
    best.push({ cost: Infinity });
    for (let first = end - 1; first >= 0; first--) {
      const word = words[first];
      if (word !== last && word.segment !== words[first + 1].segment) {
        draft.changes++;
        draft.crosstalk ||= edges[first + 1].silence < -CROSSTALK;
      }
      draft.parts.set(word.voice, { first: word, taken: (draft.parts.get(word.voice)?.taken ?? 0) + word.width });
      draft[draft.upper || !fits("", word, draft.lower + word.width) ? "upper" : "lower"] += word.width;
      const labels = labelsOf(draft, best[first], named);
      if (!labels) break;
      const seconds = secondsBetween(edges[first], edges[end]) - best[first].debt, debt = Math.max(SHORTEST - seconds, 0);
      const cost = best[first].cost + breaking + draftCost(draft) + (Math.max(READABLE - seconds, 0) + COST.borrowing * debt ** 2);
      if (cost < best[end].cost) best[end] = { cost, first, end, labels, debt };
      if (!first || firm.has(first) || last.end - words[first - 1].start > LONGEST) break;
    }
  }
  const found = [];
  for (let end = words.length; end; end = best[end].first) found.push(best[end]);
  return found.reverse();
}

function startsOf(chosen) {
  const shortest = Math.round(1000 * SHORTEST), times = chosen.map(({ time }) => Math.round(1000 * time)), pools = [];
  for (let index = chosen.length - 2; index >= 0; index--) {
    const earliest = times[index] - Math.round(1000 * Math.max(chosen[index].silence, 0));
    times[index] = Math.max(earliest, Math.min(times[index], times[index + 1] - shortest));
  }
  times.slice(0, -1).forEach((time, index) => {
    let total = time - index * shortest, count = 1;
    while (pools.length && pools.at(-1).total * count > total * pools.at(-1).count) {
      const earlier = pools.pop();
      [total, count] = [total + earlier.total, count + earlier.count];
    }
    pools.push({ total, count });
  });
  return pools.flatMap(({ total, count }) => Array(count).fill(Math.max(Math.floor(total / count), 0)))
    .map((level, index) => (level + index * shortest) / 1000);
}

function linesOf(label, words) {
  const total = words.reduce((sum, word) => sum + word.width, 0), oneIsEnough = fits(label, words[0], total);
  let count = oneIsEnough ? words.length : 0, least = Infinity, taken = 0;
  for (let n = 1; n < words.length && !oneIsEnough; n++) {
    taken += words[n - 1].width;
    const cost = Math.abs(width(label) + 2 * taken - total) + COST.imbalance * words[n - 1].cost;
    if (cost < least && fits(label, words[0], taken) && fits("", words[n], total - taken)) [count, least] = [n, cost];
  }
  return [[label, words.slice(0, count)], ["", words.slice(count)]].filter(([name, own]) => name || own.length)
    .map(([name, own]) => directed(own.map((word) => word.text).join("").trim(), name, (own[0] ?? words[0]).rightToLeft));
}

function cuesOf(transcript, named) {
  const words = cueWords(transcript, named), edges = bordersOf(words, transcript.duration), chosen = cut(words, edges, named);
  const times = [...startsOf([...chosen.map(({ first }) => edges[first]), edges.at(-1)]), edges.at(-1).time];
  return chosen.map(({ first, end: after, labels }, number) => {
    const own = words.slice(first, after), start = times[number];
    const lines = labels.flatMap(({ voice, label }) => linesOf(label, own.filter((word) => word.voice === voice)));
    const reading = Math.max([...lines.join("")].length / CHARACTERS_PER_SECOND, READABLE);
    const end = Math.min(Math.max(start + reading, ...own.map((word) => word.end)), times[number + 1]);
    return { start, end: Math.max(end, start + SHORTEST), lines, speakers: labels.map(({ voice }) => voice.speaker) };
  });
}
