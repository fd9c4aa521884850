// Facts about written text, as in base/text.py. The browser's own ICU finds the words.

const UNSPACED =
  /[\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3000-\u30ff\u3400-\u9fff\uf900-\ufaff\uff00-\uffef\u{20000}-\u{3ffff}]/u;
const RIGHT_TO_LEFT = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]/;
const RIGHT_TO_LEFT_LANGUAGES = ["ar", "fa", "he", "ps", "sd", "ur", "yi"];
const WORDS = new Intl.Segmenter("en", { granularity: "word" });
// No line may start with a closing mark, a small kana or a repetition mark.
const OPENS_WORD =
  /^(?![ぁぃぅぇぉっゃゅょァィゥェォッャュョ])[\p{Lu}\p{Ll}\p{Lo}\p{N}\p{Ps}\p{Pi}]/u;

export const oneLine = (text: string) => text.replace(/[\p{Cc}\u2028\u2029\ufffe\uffff]+/gu, " ");
export const hasLetters = (text: string) => /[\p{L}\p{N}]/u.test(text);
export const isUnspaced = (character = "") => UNSPACED.test(character);
export const firstOf = (text: string) => [...text.slice(0, 2)][0];
export const lastOf = (text: string) => [...text.slice(-2)].at(-1);

/** What stands between two texts: a space, unless their script uses none. */
export const spaceBetween = (before: string, after: string) =>
  !before || !after || (isUnspaced(lastOf(before)) && isUnspaced(firstOf(after))) ? "" : " ";

export function joined(texts: string[]): string {
  const parts = texts.filter(Boolean);
  return parts.map((text, index) => spaceBetween(parts[index - 1] ?? "", text) + text).join("");
}

/** The words of a text, each with its punctuation and the space before it. */
export function splitWords(text: string): string[] {
  const words: string[] = [];
  for (const piece of (text.match(/\s*\S+\s*$|\s*\S+/g) ?? []).flatMap(dictionaryWords)) {
    const last = words.at(-1);
    const closing = !hasLetters(piece) && /^\s*[?!:;»%]/.test(piece);
    words.push(last !== undefined && (closing || !hasLetters(last)) ? words.pop() + piece : piece);
  }
  if (words.length > 1 && !hasLetters(words.at(-1)!)) words.push(words.splice(-2).join(""));
  return words;
}

function dictionaryWords(text: string): string[] {
  if (!UNSPACED.test(text)) return [text];
  const words = [""];
  for (const { segment } of WORDS.segment(text)) {
    const before = lastOf(words.at(-1)!) ?? " ";
    const isApart = OPENS_WORD.test(segment) && !/[\s\p{Ps}\p{Pi}]/u.test(before);
    words.push(
      isApart && UNSPACED.test(before + firstOf(segment)) ? segment : words.pop() + segment,
    );
  }
  return words;
}

function firstDirection(text: string): "rtl" | "ltr" | undefined {
  const letter = text.match(/\p{L}/u)?.[0];
  return letter ? (RIGHT_TO_LEFT.test(letter) ? "rtl" : "ltr") : undefined;
}

export function isRightToLeft(text: string, language?: string | null): boolean {
  if (!RIGHT_TO_LEFT.test(text)) return false;
  const words = text.split(/\s+/).map(firstDirection).filter(Boolean);
  const count = words.filter((word) => word === "rtl").length;
  return (
    count > 0 && (2 * count >= words.length || RIGHT_TO_LEFT_LANGUAGES.includes(language ?? ""))
  );
}

/** The label and then the text, with the marks that lay both out in the direction of the text. */
export function directed(text: string, label: string, rightToLeft: boolean): string {
  const [mark, direction] = rightToLeft ? ["\u200f", "rtl"] : ["\u200e", "ltr"];
  let line = label ? `${label} ${text}`.trim() : text;
  const ends = [line, [...label].reverse().join("")].map(firstDirection);
  if (!rightToLeft && !ends.includes("rtl")) return line;
  if (label && text && firstDirection(firstOf(text)!) !== direction)
    line = `${label}${mark} ${text}`;
  return rightToLeft ? `${mark}\u202b${line}\u202c` : mark + line;
}

/** The text without case and accents, each character in its place. */
export const folded = (text: string) =>
  text.replace(/[^ -@[-~]/g, (x) =>
    x === "’" ? "'" : /[가-힣ぁ-ヿ]/.test(x) ? x : x.normalize("NFD").toLowerCase()[0]!,
  );
