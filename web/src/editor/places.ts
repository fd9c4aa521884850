// Where in the document each word stands, and which is said at a time.
import type { Word } from "../model/transcript";
import { wholeWords } from "../model/word-times";
import type { Placed } from "./reader";

export interface PlacedWord {
  word: Word;
  from: number;
  to: number;
}

/** Under this probability a word is marked for a second look. */
const DOUBTFUL = 0.6;

function placedWords({ segment, from }: Placed): PlacedWord[] {
  const words = segment.words.length ? segment.words : wholeWords(segment);
  let position = from - Math.max(words[0]?.word.search(/\S/) ?? 0, 0);
  return words.map((word) => {
    const start = position + Math.max(word.word.search(/\S/), 0);
    position += word.word.length;
    return { word, from: start, to: Math.min(position, from + segment.text.length) };
  });
}

/** The word that is being said, or was a moment ago. Of two at once, the one that began last. */
export function wordAtTime(placed: Placed[], time: number): PlacedWord | undefined {
  const holds = ({ start, end }: { start: number; end: number }) =>
    start <= time + 0.01 && time < end + 0.3;
  const words = placed.filter(({ segment }) => holds(segment)).flatMap(placedWords);
  return words
    .filter(({ word }) => holds(word))
    .sort((a, b) => a.word.start - b.word.start)
    .at(-1);
}

/** The word at a position of the document, or else the last before it. */
export function wordAtPosition(placed: Placed[], position: number): PlacedWord | undefined {
  const segment = placed.findLast(({ from }) => from <= position) ?? placed[0];
  const words = segment ? placedWords(segment) : [];
  return words.findLast(({ from }) => from <= position) ?? words[0];
}

/** The doubtful words, without the punctuation around them. */
export function doubtfulWords(placed: Placed[]): PlacedWord[] {
  const isDoubtful = (word: Word) => word.probability < DOUBTFUL;
  return placed
    .filter(({ segment }) => segment.words.some(isDoubtful))
    .flatMap(placedWords)
    .filter(({ word }) => isDoubtful(word))
    .map((x) => ({ ...x, to: x.to - x.word.word.match(/[\p{P}\s]*$/u)![0].length }))
    .filter(({ from, to }) => from < to);
}
