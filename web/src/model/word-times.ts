// Times for the words of a corrected text, as transcript/word_times.py gives them.
import { isUnspaced, splitWords } from "./text";
import { rounded, type Segment, type Word } from "./transcript";

type Span = [start: number, end: number];
/** A letter's time, and the word that it is kept from unless it is new. */
type Letter = [...Span, source?: Word];
/** Letters in a row, or one letter of a script without spaces. */
type Run = string[];

/** Spans in a row, to the millisecond, that fill the time by their weights. */
function shares(weights: number[], start: number, until: number): Span[] {
  const end = Math.max(start, until);
  const step =
    (end - start) /
    Math.max(
      weights.reduce((a, b) => a + b, 0),
      1,
    );
  let [sum, reached] = [0, start];
  return weights.map((weight, index) => {
    sum += weight;
    const from = reached;
    reached =
      index === weights.length - 1
        ? end
        : Math.min(Math.max(rounded(start + step * sum), start), end);
    return [from, reached];
  });
}

const evenly = (count: number, span: Span) => shares(Array(count).fill(1), ...span);

/** A word of each text, sharing the time by their lengths. */
export function spread(texts: string[], start: number, end: number): Word[] {
  return shares(
    texts.map((text) => [...text].length),
    start,
    end,
  ).map(([from, to], index) => ({
    word: texts[index]!,
    start: from,
    end: to,
    probability: 1,
    speaker: null,
  }));
}

function runsOf(text: string): Run[] {
  const runs: Run[] = [];
  let isOpen = false;
  for (const character of text) {
    if (!/[\p{L}\p{M}\p{N}]/u.test(character)) isOpen = false;
    else if (isOpen && !isUnspaced(character)) runs.at(-1)!.push(character.toLowerCase());
    else {
      runs.push([character.toLowerCase()]);
      isOpen = !isUnspaced(character);
    }
  }
  return runs;
}

/** The runs that two lists share, as Python's difflib finds them: the longest first. */
function sharedRuns(
  old: string[],
  wanted: string[],
  [a, b, c, d] = [0, old.length, 0, wanted.length],
): [number, number, number][] {
  let best: [number, number, number] = [a, c, 0];
  let lengths = new Uint32Array(d - c + 1);
  for (let i = a; i < b; i++) {
    const next = new Uint32Array(d - c + 1);
    for (let j = c; j < d; j++) {
      if (old[i] !== wanted[j]) continue;
      const length = lengths[j - c]! + 1;
      next[j - c + 1] = length;
      if (length > best[2]) best = [i - length + 1, j - length + 1, length];
    }
    lengths = next;
  }
  const [i, j, size] = best;
  if (!size) return [];
  return [
    ...sharedRuns(old, wanted, [a, i, c, j]),
    best,
    ...sharedRuns(old, wanted, [i + size, b, j + size, d]),
  ];
}

function letterTimes(segment: Segment, wanted: Run[]): Letter[] {
  const keys: string[] = [];
  const timed = segment.words.flatMap((word) => {
    const own = runsOf(word.word);
    const spans = evenly(own.flat().length, [word.start, word.end]);
    keys.push(...own.map((run) => run.join("")));
    return own.map((run) => spans.splice(0, run.length).map((span): Letter => [...span, word]));
  });
  if (keys.join("") === wanted.flat().join("")) return timed.flat();
  const found: Letter[][] = [];
  let [first, newFirst] = [0, 0];
  const shared = sharedRuns(
    keys,
    wanted.map((run) => run.join("")),
  );
  for (const [last, newLast, size] of [...shared, [keys.length, wanted.length, 0] as const]) {
    const [gone, added] = [timed.slice(first, last), wanted.slice(newFirst, newLast)];
    const end = gone.at(-1)?.at(-1)?.[1] ?? timed[last]?.[0]?.[0] ?? segment.end;
    const start =
      gone[0]?.[0]?.[0] ?? timed[first - 1]?.at(-1)?.[1] ?? Math.min(segment.start, end);
    const room =
      gone.length === added.length
        ? gone.map((run): Span => [run[0]![0], run.at(-1)![1]])
        : shares(
            added.map((run) => run.length),
            start,
            end,
          );
    found.push(
      ...added.map((run, index) => evenly(run.length, room[index]!)),
      ...timed.slice(last, last + size),
    );
    [first, newFirst] = [last + size, newLast + size];
  }
  return found.flat();
}

/** These words, timed by the segment's own. One that stays keeps its times and its probability. */
export function timedAs(segment: Segment, texts: string[]): Word[] {
  const runs = texts.map(runsOf);
  const letters = letterTimes(segment, runs.flat());
  let [reached, done] = [letters[0]?.[0] ?? segment.start, 0];
  return texts.map((word, index) => {
    const own = letters.slice(done, done + runs[index]!.flat().length);
    done += own.length;
    const start = own[0]?.[0] ?? reached;
    reached = Math.max(start, own.at(-1)?.[1] ?? (letters.length ? start : segment.end));
    const sources = [...new Set(own.flatMap((letter) => letter[2] ?? []))];
    const probability = sources.length
      ? sources.reduce((sum, x) => sum + x.probability, 0) / sources.length
      : 1;
    return { word, start, end: reached, probability, speaker: segment.speaker };
  });
}

/** One timed word for each word of the text, even where tokens or nothing is timed. */
export function wholeWords(segment: Segment): Word[] {
  const texts = splitWords(segment.words.map(({ word }) => word).join("") || segment.text);
  const isWhole =
    texts.length === segment.words.length && segment.words.every((x, n) => x.word === texts[n]);
  return isWhole ? segment.words : timedAs(segment, texts);
}
