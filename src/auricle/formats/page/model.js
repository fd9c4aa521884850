// The transcript, and corrections to it. Each correction gives a new one, which makes undo simple.

const rounded = (seconds) => Math.round(seconds * 1000) / 1000;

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

// Its own words, or if it has none, its text spread evenly.
function wordsOf(segment) {
  return segment.words.length ? segment.words : spread(splitWords(segment.text), segment.start, segment.end, segment.speaker);
}

// One timed word for each word of the text, even where tokens or letters are timed.
function wholeWords(segment) {
  const timed = wordsOf(segment), letters = timed.flatMap((word) => Array.from({ length: word.word.length }, (_, n) => ({ word, n })));
  const timeAt = ({ start, end, word }, n) => (n === word.length ? end : start + ((end - start) * n) / word.length);
  let length = 0;
  return splitWords(timed.map(({ word }) => word).join("")).map((word) => {
    const first = letters[length], last = letters[(length += word.length) - 1];
    return { ...first.word, word, start: timeAt(first.word, first.n), end: timeAt(last.word, last.n + 1) };
  });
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
  const old = wholeWords(segment), typed = splitWords((old[0]?.word.startsWith(" ") ? " " : "") + text);
  const sound = (word) => word.toLowerCase().replace(/[^\p{L}\p{M}\p{N}]/gu, "");
  const oldSounds = old.map(({ word }) => sound(word)), typedSounds = typed.map(sound);
  const same = (i, j) => oldSounds[i] === typedSounds[j];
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
