// A transcript's words, measured for subtitles. formats/cue_words.py explains the numbers.
import FUNCTION_WORDS from "../../../src/auricle/base/function_words.json";
import { firstOf, isRightToLeft, isUnspaced, lastOf, oneLine, splitWords } from "../model/text";
import type { Segment, Transcript, Word } from "../model/transcript";
import { spread, wholeWords } from "../model/word-times";

export const LINE_WIDTH = 42;
const MOST_MARKS = 4;
const COST = { clause: 0.25, conjunction: 0.5, word: 1, tied: 2, letter: 3 };
const WIDE =
  /[\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\uff00-\uff60\u{20000}-\u{3ffff}\p{Emoji_Presentation}]/gu;

export interface Voice {
  speaker: string | null;
  track: number;
  busyUntil: number;
}

export interface CueWord {
  text: string;
  width: number;
  start: number;
  end: number;
  middle: number;
  breakCost: number;
  voice: Voice;
  segment: number;
  rightToLeft: boolean;
  room: number;
  isName: boolean;
}

export const width = (text: string) => [...text].length + (text.match(WIDE)?.length ?? 0);
export const nameLabel = (speaker: string | null) =>
  oneLine(speaker ?? "")
    .trim()
    .replace(/.$/u, "$&:");

const SMALL_WORDS = new Map(
  Object.entries(FUNCTION_WORDS).map(([language, lists]) => {
    const conjunctions = `${lists.coordinators} ${lists.subordinators}`;
    const leaning = `${conjunctions} ${lists.determiners} ${lists.prepositions}`;
    return [
      language,
      { conjunctions: new Set(conjunctions.split(" ")), leaning: new Set(leaning.split(" ")) },
    ];
  }),
);

// A browser knows no abbreviations, so a full stop after a number or a short word is taken for one.
function breakCost(text: string, following: string | undefined, language: string | null): number {
  if (following === undefined) return 0;
  if (/([?!。？！؟।]|\p{L}{5}\.)["'”’»)\]」』]*$/u.test(text) && !/^\s*\p{Ll}/u.test(following))
    return 0;
  if (/([,;:，、；：،—…?!]|\.\.)["'”’»)\]」』]*$/.test(text)) return COST.clause;
  if (isUnspaced(lastOf(text)) && following[0] === " ") return COST.clause;
  const small = SMALL_WORDS.get(language ?? "");
  if (
    text.endsWith(".") ||
    /^[ぁ-ゖ]/.test(following) ||
    small?.leaning.has(text.trim().toLowerCase())
  )
    return COST.tied;
  return small?.conjunctions.has(following.trim().toLowerCase()) ? COST.conjunction : COST.word;
}

/** The word, or its letters if it is longer than a line. */
const fitting = (word: Word, room: number) =>
  width(word.word.trim()) <= room
    ? [word]
    : spread(word.word.match(/\s*\S\p{M}{0,7}/gu) ?? [], word.start, word.end);

const isUnspoken = ({ start, end, words }: Segment) =>
  start === end && words.length > 0 && words.every(({ probability }) => !probability);

/** All words that were said, sorted by their middles. */
export function cueWords(transcript: Transcript, named: boolean): CueWord[] {
  const found: CueWord[] = [];
  const voices: Voice[] = [];
  const spoken = transcript.segments
    .filter((x) => !isUnspoken(x))
    .sort((a, b) => a.start - b.start);
  for (const [number, segment] of spoken.entries()) {
    const { speaker } = segment;
    const language = segment.language ?? transcript.language;
    const [rightToLeft, label] = [isRightToLeft(segment.text, language), nameLabel(speaker)];
    const isMixed = `${label} ${segment.text}`.split(/\s+/).some((word) => isRightToLeft(word));
    const room = LINE_WIDTH - (isMixed ? MOST_MARKS : 0);
    let voice = voices.find(
      (other) => other.speaker === speaker && other.busyUntil <= segment.start,
    );
    if (!voice) {
      voice = { speaker, track: voices.length, busyUntil: 0 };
      voices.push(voice);
    }
    const words = wholeWords(segment)
      .map((word) => ({
        ...word,
        word: oneLine(word.word)
          .replace(/^\s+|\s\s+/g, " ")
          .trimEnd(),
      }))
      .filter(({ word }) => word);
    const [first] = words;
    if (!first) continue;
    const asWords = named && found.at(-1)?.voice.speaker !== speaker && width(label) > room;
    if (asWords || !isUnspaced(firstOf(first.word))) first.word = ` ${first.word.trimStart()}`;
    const name = asWords ? spread(splitWords(` ${label}`), first.start, first.start) : [];
    words.unshift(...name);
    for (const [index, whole] of words.entries()) {
      const parts = fitting(whole, room);
      for (const part of parts) {
        const { word: text, start, end } = part;
        voice.busyUntil = Math.max(voice.busyUntil, (start + end) / 2);
        const cost =
          part === parts.at(-1)
            ? breakCost(whole.word, words[index + 1]?.word, language)
            : COST.letter;
        const measured = {
          text,
          width: width(text),
          start,
          end,
          middle: voice.busyUntil,
          breakCost: cost,
        };
        found.push({
          ...measured,
          voice,
          segment: number,
          rightToLeft,
          room,
          isName: index < name.length,
        });
      }
    }
  }
  return found.sort((a, b) => a.middle - b.middle);
}
