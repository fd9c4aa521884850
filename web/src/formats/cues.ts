// Subtitle cues with the default options. formats/cues.py and cue_times.py explain the numbers.
import { milliseconds, rounded, type Transcript } from "../model/transcript";
import { Draft, type Labels, linesOf } from "./cue-layout";
import { type CueWord, cueWords } from "./cue-words";

const [SHORTEST, READABLE, LONGEST, CHARACTERS_PER_SECOND] = [0.501, 1, 7, 17];
const [PAUSE, SHARE_AT_PAUSE, BORROWING_COST, LONE_WORD_COST] = [0.3, 0.4, 45, 12];

export interface Cue {
  start: number;
  end: number;
  lines: { text: string; label: string }[];
  speakers: (string | null)[];
}

type Border = { time: number; silence: number };
type Choice = { cost: number; first: number; end: number; labels: Labels; debt: number };

const secondsBetween = (opening: Border, closing: Border) =>
  closing.time - opening.time + Math.max(opening.silence - SHORTEST, 0);

function bordersOf(words: CueWord[], duration: number): Border[] {
  const starts = words.map((word) => word.start);
  for (let index = words.length - 2; index >= 0; index--)
    starts[index] = Math.min(starts[index]!, starts[index + 1]!);
  let end = 0;
  const found = words.map((word, index) => {
    const start = starts[index]!;
    const silence = start - end;
    const time =
      index && silence < 0
        ? Math.min(Math.max((start + end) / 2, words[index - 1]!.middle), word.middle)
        : start;
    end = Math.max(end, word.end);
    return { time, silence };
  });
  return [...found, { time: Math.max(duration, end), silence: Math.max(duration - end, 0) }];
}

function firmBorders(words: CueWord[], edges: Border[]): Set<number> {
  const cuts = [...edges.keys()].filter(
    (index) => words[index]?.segment !== words[index - 1]?.segment,
  );
  const isReadable = (from?: number, to?: number) =>
    from !== undefined && to !== undefined && secondsBetween(edges[from]!, edges[to]!) >= READABLE;
  return new Set(
    cuts.filter(
      (cut, n) =>
        edges[cut]!.silence >= 0 && isReadable(cuts[n - 1], cut) && isReadable(cut, cuts[n + 1]),
    ),
  );
}

function cut(words: CueWord[], edges: Border[], named: boolean): Choice[] {
  const best: Choice[] = [{ cost: 0, first: 0, end: 0, labels: [], debt: 0 }];
  const firm = firmBorders(words, edges);
  for (let end = 1; end <= words.length; end++) {
    const [last, before, { silence }] = [words[end - 1]!, words[end - 2], edges[end]!];
    const breaking =
      last.breakCost * (silence >= PAUSE ? SHARE_AT_PAUSE : 1) + Math.min(Math.max(-silence, 0), 1);
    const endsSentence =
      !last.breakCost && before?.segment === last.segment && before.breakCost > 0;
    const draft = new Draft(named);
    best.push({ ...best[0]!, cost: Infinity });
    for (let first = end - 1; first >= 0; first--) {
      draft.prepend(words[first]!, edges[first + 1]!.silence);
      const labels = draft.labels(best[first]!.labels);
      if (!labels) break;
      const seconds = secondsBetween(edges[first]!, edges[end]!) - best[first]!.debt;
      const debt = Math.max(SHORTEST - seconds, 0);
      let cost = best[first]!.cost + breaking + draft.cost();
      cost += Math.max(READABLE - seconds, 0) + BORROWING_COST * debt ** 2;
      if (first === end - 1 && endsSentence) cost += LONE_WORD_COST;
      if (cost < best[end]!.cost) best[end] = { cost, first, end, labels, debt };
      if (!first || firm.has(first) || last.end - words[first - 1]!.start > LONGEST) break;
    }
  }
  const found = [];
  for (let end = words.length; end; end = best[end]!.first) found.push(best[end]!);
  return found.reverse();
}

function startsOf(chosen: Border[]): number[] {
  const shortest = milliseconds(SHORTEST);
  const times = chosen.map(({ time }) => milliseconds(time));
  for (let index = chosen.length - 2; index >= 0; index--) {
    const earliest = times[index]! - milliseconds(Math.max(chosen[index]!.silence, 0));
    times[index] = Math.max(earliest, Math.min(times[index]!, times[index + 1]! - shortest));
  }
  const pools: { total: number; count: number }[] = [];
  for (const [index, time] of times.slice(0, -1).entries()) {
    let [total, count] = [time - index * shortest, 1];
    while (pools.length && pools.at(-1)!.total * count > total * pools.at(-1)!.count) {
      const earlier = pools.pop()!;
      [total, count] = [total + earlier.total, count + earlier.count];
    }
    pools.push({ total, count });
  }
  return pools
    .flatMap(({ total, count }) =>
      Array<number>(count).fill(Math.max(Math.floor(total / count), 0)),
    )
    .map((level, index) => (level + index * shortest) / 1000);
}

export function cuesOf(transcript: Transcript, named: boolean): Cue[] {
  const words = cueWords(transcript, named);
  const edges = bordersOf(words, transcript.duration);
  const chosen = cut(words, edges, named);
  const times = [
    ...startsOf([...chosen.map(({ first }) => edges[first]!), edges.at(-1)!]),
    edges.at(-1)!.time,
  ];
  return chosen.map(({ first, end: after, labels }, number) => {
    const [own, start] = [words.slice(first, after), times[number]!];
    const lines = labels.flatMap(({ voice, label }) =>
      linesOf(
        label,
        own.filter((word) => word.voice === voice),
      ),
    );
    const shown = lines
      .map(({ text }) => text)
      .join("")
      .replace(/[\u200e\u200f\u202b\u202c]/g, "");
    const reading = Math.max(
      Math.ceil((1000 * [...shown].length) / CHARACTERS_PER_SECOND) / 1000,
      READABLE,
    );
    const end = Math.min(
      Math.max(start + reading, ...own.map((word) => word.end)),
      times[number + 1]!,
    );
    const speakers = labels.map(({ voice }) => voice.speaker);
    return { start, end: rounded(Math.max(end, start + SHORTEST)), lines, speakers };
  });
}
