"use strict";
// The transcript, and corrections to it. Each correction gives a new one, which makes undo simple.

// The scripts that text.py calls unspaced.
const UNSPACED = "\\u0e00-\\u0fff\\u1000-\\u109f\\u1780-\\u17ff\\u3000-\\u30ff\\u3400-\\u9fff\\uf900-\\ufaff\\uff00-\\uffef\\u{20000}-\\u{3ffff}";
const WORD = new RegExp(`\\s*(?:[${UNSPACED}][\\p{M}\\p{P}]*|[^\\s${UNSPACED}]+)`, "gu");
const NO_SPACE = new RegExp(`^[${UNSPACED}]{2}$`, "u");

const oneLine = (text) => text.replace(/[\x00-\x1f\x7f-\x9f\u2028\u2029]+/g, " ");
const rounded = (seconds) => Math.round(seconds * 1000) / 1000;

function joined(texts) {
  let last = "";
  return texts.filter(Boolean).map((text) => {
    const letters = [...text];
    const space = last && !NO_SPACE.test(last + letters[0]) ? " " : "";
    last = letters.at(-1);
    return space + text;
  }).join("");
}

function clock(seconds, mark) {
  const total = Math.round(seconds * 1000), whole = Math.floor(total / 1000);
  const text = [whole / 3600, (whole / 60) % 60, whole % 60]
    .map((part) => String(Math.floor(part)).padStart(2, "0")).join(":");
  return mark ? text + mark + String(total % 1000).padStart(3, "0") : text;
}

function spread(texts, start, end, speaker) {
  const step = (end - start) / texts.join("").length;
  let letters = 0;
  return texts.map((word) => ({
    word,
    start: rounded(start + step * letters),
    end: rounded(start + step * (letters += word.length)),
    probability: 1,
    speaker,
  }));
}

// Its own words if they spell its text, and otherwise the text spread evenly.
function wordsOf(segment) {
  if (segment.words.map((word) => word.word).join("").trim() === segment.text) return segment.words;
  return spread(segment.text.match(WORD) ?? [], segment.start, segment.end, segment.speaker);
}

function speakersOf({ segments, turns }) {
  return [...new Set([...segments, ...turns].map((part) => part.speaker))].filter((name) => name !== null);
}

// When each speaker talks, with a speaker's own overlapping turns joined.
function turnsOf({ segments, turns }) {
  const found = [], latest = new Map();
  for (const { start, end, speaker } of [...(turns.length ? turns : segments)].sort((a, b) => a.start - b.start)) {
    const last = latest.get(speaker);
    if (last && start <= last.end) last.end = Math.max(last.end, end);
    else latest.set(speaker, found[found.push({ start, end, speaker }) - 1]);
  }
  return found;
}

// Taking another speaker's name merges the two.
function renamed(transcript, from, to) {
  const named = (part) => (part.speaker === from ? { ...part, speaker: to } : part);
  const segments = transcript.segments.map((segment) =>
    segment.speaker === from ? { ...named(segment), words: segment.words.map(named) } : segment);
  const turns = transcript.turns.map(named);
  const merging = turns.length && speakersOf(transcript).includes(to);
  return { ...transcript, segments, turns: merging ? turnsOf({ segments, turns }) : turns };
}

// Words that stay keep their times, by the longest common subsequence. New ones share what is left.
function retimed(segment, text) {
  const old = wordsOf(segment), typed = ((old[0]?.word.startsWith(" ") ? " " : "") + text).match(WORD) ?? [];
  const same = (i, j) => old[i].word.trim() === typed[j].trim();
  const common = Array.from({ length: old.length + 1 }, () => new Uint32Array(typed.length + 1));
  for (let i = old.length - 1; i >= 0; i--)
    for (let j = typed.length - 1; j >= 0; j--)
      common[i][j] = same(i, j) ? common[i + 1][j + 1] + 1 : Math.max(common[i + 1][j], common[i][j + 1]);
  const words = [];
  let i = 0, j = 0, firstOld = 0, firstNew = 0;
  const fill = () => {
    const start = i > firstOld ? old[firstOld].start : old[i - 1]?.end ?? segment.start;
    const end = i > firstOld ? old[i - 1].end : old[i]?.start ?? segment.end;
    words.push(...spread(typed.slice(firstNew, j), start, Math.max(start, end), segment.speaker));
  };
  while (i < old.length || j < typed.length) {
    if (i < old.length && j < typed.length && same(i, j)) {
      fill();
      words.push({ ...old[i], word: typed[j] });
      [firstOld, firstNew] = [++i, ++j];
    } else if (j === typed.length || (i < old.length && common[i + 1][j] >= common[i][j + 1])) i++;
    else j++;
  }
  fill();
  return words;
}

// A line with no text left is removed. One that goes to another speaker takes its time along.
function corrected(transcript, index, text, speaker) {
  const old = transcript.segments[index], segments = [...transcript.segments];
  text = oneLine(text).replace(/\s+/g, " ").trim();
  if (text === old.text && speaker === old.speaker) return transcript;
  const words = (text === old.text ? old.words : retimed(old, text)).map((word) => ({ ...word, speaker }));
  segments.splice(index, 1, ...(text ? [{ ...old, text, speaker, words }] : []));
  if (speaker === old.speaker || !transcript.turns.length) return { ...transcript, segments };
  const turns = transcript.turns.flatMap((turn) => (turn.speaker !== old.speaker ? [turn] : [
    { ...turn, end: Math.min(turn.end, old.start) },
    { ...turn, start: Math.max(turn.start, old.end) },
  ].filter((part) => part.start < part.end)));
  turns.push({ start: old.start, end: old.end, speaker });
  return { ...transcript, segments, turns: turnsOf({ segments, turns }) };
}
