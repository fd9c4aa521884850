// From the editor's document back to a transcript, in which the words that stayed have their times.
import type { Node } from "prosemirror-model";
import { firstOf, isUnspaced, lastOf, splitWords } from "../model/text";
import { continues, rounded, type Segment, spokenBy, type Transcript } from "../model/transcript";
import { turnsAfter } from "../model/turns";
import { timedAs } from "../model/word-times";
import { shownText } from "./document";

// How long a letter of a new paragraph is taken to last.
const LETTER_SECONDS = 0.065;

/** The part of a paragraph that belongs to one segment of the source, or to none. */
interface Piece {
  index: number | null;
  text: string;
  offset: number;
  speaker: string | null;
}

/** A segment, the position of its text in the document, and that of its paragraph. */
export interface Placed {
  segment: Segment;
  from: number;
  paragraph: number;
}

export interface Reading {
  transcript: Transcript;
  placed: Placed[];
}

const pieceCache = new WeakMap<Node, Piece[]>();

function piecesOf(paragraph: Node): Piece[] {
  const known = pieceCache.get(paragraph);
  if (known) return known;
  const runs: Piece[] = [];
  paragraph.forEach((node, start) => {
    const index: number | null = node.marks[0]?.attrs.index ?? null;
    const last = runs.at(-1);
    let [text, offset] = [node.text ?? "", start];
    if (last && (index === null || last.index === null || index === last.index)) {
      Object.assign(last, { index: last.index ?? index, text: last.text + text });
      return;
    }
    // A word that now reaches across two segments goes to the first.
    if (
      last &&
      /\S$/.test(last.text) &&
      !isUnspaced(lastOf(last.text)) &&
      !isUnspaced(firstOf(text))
    ) {
      const rest = text.match(/^\S*/)![0];
      last.text += rest;
      [text, offset] = [text.slice(rest.length), offset + rest.length];
    }
    if (text) runs.push({ index, text, offset, speaker: paragraph.attrs.speaker });
  });
  const pieces = runs
    .map((run) => ({ ...run, text: run.text.trim(), offset: run.offset + run.text.search(/\S/) }))
    .filter(({ text }) => text);
  pieceCache.set(paragraph, pieces);
  return pieces;
}

const wordsOf = (text: string) => splitWords(isUnspaced(firstOf(text)) ? text : ` ${text}`);

/** What has become of one segment: itself with another text or speaker, or several. */
function segmentsOf(source: Segment, pieces: Piece[]): Segment[] {
  const [only] = pieces;
  if (pieces.length === 1 && only?.text === shownText(source.text))
    return [spokenBy(source, only.speaker)];
  const texts = pieces.map(({ text }) => wordsOf(text));
  const timed = timedAs(source, texts.flat());
  return pieces.map(({ text, speaker }, n) => {
    const words = timed.splice(0, texts[n]!.length).map((word) => ({ ...word, speaker }));
    const start = n ? Math.min(...words.map((word) => word.start)) : source.start;
    const end = n < pieces.length - 1 ? Math.max(...words.map((word) => word.end)) : source.end;
    return {
      ...source,
      start,
      end: Math.max(start, end),
      text,
      speaker,
      words: source.words.length ? words : [],
    };
  });
}

/** Reads the documents that were edited from one transcript. What is unchanged costs next to nothing. */
export class Reader {
  private readings = new WeakMap<Node, Reading>();
  private made = new Map<number, { pieces: Piece[]; segments: Segment[] }>();
  private flagged = new WeakMap<Segment, Segment>();

  constructor(readonly source: Transcript) {}

  read(doc: Node): Reading {
    const reading = this.readings.get(doc) ?? this.readAnew(doc);
    this.readings.set(doc, reading);
    return reading;
  }

  private readAnew(doc: Node): Reading {
    const places: { piece: Piece; paragraph: number; isChosen: boolean }[] = [];
    doc.forEach((node, paragraph) => {
      for (const piece of piecesOf(node))
        places.push({ piece, paragraph, isChosen: node.attrs.isChosen });
    });
    const edited = this.edited(places.map(({ piece }) => piece));
    let opening: Segment | undefined;
    const placed = places.map(({ piece, paragraph, isChosen }, n): Placed => {
      const [{ segment }, before] = [edited[n]!, edited[n - 1]?.segment];
      const opens = paragraph !== places[n - 1]?.paragraph;
      const goesOn = Boolean(opening && before && continues(opening, before, segment));
      if (opens) opening = segment;
      const flag = opens ? (isChosen || goesOn ? true : undefined) : goesOn ? undefined : false;
      return {
        segment: this.withFlag(segment, flag),
        from: paragraph + 1 + piece.offset,
        paragraph,
      };
    });
    const turns = turnsAfter(edited, this.source.turns);
    return {
      transcript: { ...this.source, segments: placed.map((x) => x.segment), turns },
      placed,
    };
  }

  /** A segment for each piece, with the speaker that its time had. */
  private edited(pieces: Piece[]): { segment: Segment; former: string | null }[] {
    const own = new Map<number, Piece[]>();
    for (const piece of pieces) {
      if (piece.index !== null) own.set(piece.index, [...(own.get(piece.index) ?? []), piece]);
    }
    const found: { segment: Segment; former: string | null }[] = [];
    for (const [n, piece] of pieces.entries()) {
      if (piece.index === null) {
        const next = pieces.slice(n).find(({ index }) => index !== null)?.index ?? -1;
        const start = found.at(-1)?.segment.end ?? 0;
        const latest = Math.max(this.source.segments[next]?.start ?? this.source.duration, start);
        const end = rounded(Math.min(start + LETTER_SECONDS * piece.text.length, latest));
        const segment = { start, end, text: piece.text, speaker: piece.speaker, words: [] };
        found.push({ segment, former: found.at(-1)?.former ?? null });
      } else {
        const group = own.get(piece.index)!;
        const segment = this.segments(piece.index, group)[group.indexOf(piece)]!;
        found.push({ segment, former: this.source.segments[piece.index]!.speaker });
      }
    }
    return found;
  }

  private segments(index: number, pieces: Piece[]): Segment[] {
    const known = this.made.get(index);
    const isSame = (piece: Piece, n: number) =>
      piece.text === pieces[n]?.text && piece.speaker === pieces[n]?.speaker;
    if (known?.pieces.length === pieces.length && known.pieces.every(isSame)) return known.segments;
    const segments = segmentsOf(this.source.segments[index]!, pieces);
    this.made.set(index, { pieces, segments });
    return segments;
  }

  private withFlag(segment: Segment, paragraph: boolean | undefined): Segment {
    if (segment.paragraph === paragraph) return segment;
    const known = this.flagged.get(segment);
    const flagged = known && known.paragraph === paragraph ? known : { ...segment, paragraph };
    this.flagged.set(segment, flagged);
    return flagged;
  }
}
