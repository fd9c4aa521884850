// Which words fit into a cue of two lines, and how they lie on them: formats/cue_layout.py.
import { directed } from "../model/text";
import { type CueWord, LINE_WIDTH, nameLabel, type Voice, width } from "./cue-words";

export type Labels = { voice: Voice; label: string }[];

const COST = { segments: 2.5, crosstalk: 1.5, turns: 6.5, furtherTurn: 2, thirdVoice: 8 };
const CROSSTALK_SECONDS = 0.05;
const IMBALANCE = 16;

const fits = (label: string, first: CueWord, taken: number) =>
  (label ? width(label) + 1 : 0) + taken - Number(first.text[0] === " ") <= first.room;

function sharedLabel(speaker: string | null): string {
  let label = [...nameLabel(speaker)].slice(0, LINE_WIDTH / 2 + 1);
  while (width(label.join("")) > LINE_WIDTH / 2) label = [...label.slice(0, -3), "…", ":"];
  return label.join("") || "-";
}

/** A cue that grows backwards from its last word. */
export class Draft {
  private parts = new Map<Voice, { first: CueWord; taken: number }>();
  private first?: CueWord;
  private lines = 1;
  private top = 0;
  private width = 0;
  private changes = 0;
  private isCrosstalk = false;

  constructor(private named: boolean) {}

  prepend(word: CueWord, silenceAfter: number): void {
    if (this.first && this.first.segment !== word.segment) {
      this.changes++;
      this.isCrosstalk ||= silenceAfter < -CROSSTALK_SECONDS;
    }
    this.first = word;
    this.parts.set(word.voice, {
      first: word,
      taken: (this.parts.get(word.voice)?.taken ?? 0) + word.width,
    });
    if (this.top && !fits("", word, this.top + word.width))
      [this.lines, this.top] = [this.lines + 1, 0];
    this.top += word.width;
    this.width += word.width;
  }

  /** Its labels after a cue that had the `previous`; null if the words do not fit. */
  labels(previous: Labels): Labels | null {
    if (this.parts.size > 1) return this.sharedLabels();
    const first = this.first!;
    const goesOn = previous.length === 1 && previous[0]!.voice.speaker === first.voice.speaker;
    let label = this.named && !goesOn ? nameLabel(first.voice.speaker) : "";
    if (width(label) > first.room || first.isName) label = "";
    const needed = this.lines + Number(Boolean(label) && !fits(label, first, this.top));
    return needed <= 2 ? [{ voice: first.voice, label }] : null;
  }

  private sharedLabels(): Labels | null {
    const byName = (a: Voice, b: Voice) =>
      a.speaker === b.speaker ? a.track - b.track : (a.speaker ?? "") < (b.speaker ?? "") ? -1 : 1;
    const own = [...this.parts.values()].sort((a, b) =>
      this.isCrosstalk ? byName(a.first.voice, b.first.voice) : a.first.middle - b.first.middle,
    );
    const labels = own.map(({ first: { voice } }) => ({
      voice,
      label: sharedLabel(this.named ? voice.speaker : null),
    }));
    return own.every(({ first, taken }, n) => fits(labels[n]!.label, first, taken)) ? labels : null;
  }

  cost(): number {
    const cost = 1 + (1 - this.width / (2 * LINE_WIDTH)) ** 2;
    if (this.parts.size === 1) return cost + (this.changes ? COST.segments : 0);
    const shared = cost + COST.thirdVoice * (this.parts.size - 2);
    return this.isCrosstalk
      ? shared + COST.crosstalk
      : shared + COST.turns + COST.furtherTurn * (this.changes - 1);
  }
}

/** One line, or two of about equal length, each with its label. */
export function linesOf(label: string, words: CueWord[]): { text: string; label: string }[] {
  const total = words.reduce((sum, word) => sum + word.width, 0);
  let count = words.length;
  if (!fits(label, words[0]!, total)) {
    let [least, taken] = [Infinity, 0];
    count = 0;
    for (let n = 1; n < words.length; n++) {
      taken += words[n - 1]!.width;
      const cost = Math.abs(width(label) + 2 * taken - total) + IMBALANCE * words[n - 1]!.breakCost;
      if (cost < least && fits(label, words[0]!, taken) && fits("", words[n]!, total - taken))
        [count, least] = [n, cost];
    }
  }
  return [
    { label, own: words.slice(0, count) },
    { label: "", own: words.slice(count) },
  ]
    .filter((line) => line.label || line.own.length)
    .map((line) => ({
      text: directed(
        line.own
          .map(({ text }) => text)
          .join("")
          .trim(),
        line.label,
        (line.own[0] ?? words[0]!).rightToLeft,
      ),
      label: line.label,
    }));
}
