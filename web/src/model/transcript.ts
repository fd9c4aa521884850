// A transcript as its JSON holds it. Times are seconds.

export interface Word {
  word: string;
  start: number;
  end: number;
  probability: number;
  speaker: string | null;
}

export interface Segment {
  start: number;
  end: number;
  text: string;
  speaker: string | null;
  words: Word[];
  emotion?: { label: string };
  language?: string;
  paragraph?: boolean;
}

export interface Turn {
  start: number;
  end: number;
  speaker: string;
}

/** It may hold further keys, which every edit passes on. */
export interface Transcript {
  segments: Segment[];
  turns: Turn[];
  language: string | null;
  duration: number;
  warnings: string[];
}

export const rounded = (seconds: number) => Number(seconds.toFixed(3));

/** Whole milliseconds. As in Python, a half goes to the even one. */
export const milliseconds = (seconds: number) =>
  (1000 * seconds) % 1 === 0.5 ? 2 * Math.round(500 * seconds) : Math.round(1000 * seconds);

/** HH:MM:SS, with milliseconds after `mark` if one is given. */
export function clock(seconds: number, mark?: string): string {
  const total = milliseconds(seconds);
  const whole = Math.floor(total / 1000);
  const parts = [whole / 3600, (whole / 60) % 60, whole % 60];
  const text = parts.map((part) => String(Math.floor(part)).padStart(2, "0")).join(":");
  return mark ? text + mark + String(total % 1000).padStart(3, "0") : text;
}

/** As a player shows it: 1:05, or 1:02:05. */
export const shortClock = (seconds: number) => clock(seconds).replace(/^00:0?|^0/, "");

export function speakersOf({ segments, turns }: Transcript): string[] {
  return [...new Set([...segments, ...turns].flatMap((part) => part.speaker ?? []))];
}

export function spokenBy(segment: Segment, speaker: string | null): Segment {
  if (segment.speaker === speaker) return segment;
  return { ...segment, speaker, words: segment.words.map((word) => ({ ...word, speaker })) };
}

/** Whether a segment goes on the paragraph from `first` to `last`, unless someone chose otherwise. */
export function continues(first: Segment, last: Segment, segment: Segment): boolean {
  return (
    segment.speaker === first.speaker &&
    segment.emotion?.label === first.emotion?.label &&
    segment.start - last.end < 3 &&
    segment.start - first.start < 45
  );
}

/** The segments in paragraphs, as formats/paragraphs.py makes them for plain text. */
export function paragraphsOf(segments: Segment[], joinUnnamed: boolean): Segment[][] {
  const groups: Segment[][] = [];
  for (const segment of segments.filter(({ text }) => text.trim())) {
    const group = groups.at(-1);
    const mayJoin = group?.[0]?.speaker === segment.speaker && !segment.paragraph;
    const byItself =
      group &&
      (joinUnnamed || segment.speaker !== null) &&
      continues(group[0]!, group.at(-1)!, segment);
    if (mayJoin && (segment.paragraph === false || byItself)) group.push(segment);
    else groups.push([segment]);
  }
  return groups;
}

/** The index of the first item for which `isPast` holds, where it does for all from there on. */
export function firstIndex<T>(items: readonly T[], isPast: (item: T) => boolean): number {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (isPast(items[middle]!)) high = middle;
    else low = middle + 1;
  }
  return low;
}
