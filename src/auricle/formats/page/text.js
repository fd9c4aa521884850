"use strict";
// Facts about written text, as in text.py and direction.py. The browser's own ICU finds the words.

const UNSPACED = /[\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3000-\u30ff\u3400-\u9fff\uf900-\ufaff\uff00-\uffef\u{20000}-\u{3ffff}]/u;
const RIGHT_TO_LEFT = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]/;
const RIGHT_TO_LEFT_LANGUAGES = ["ar", "fa", "he", "ps", "sd", "ur", "yi"];
const WORDS = new Intl.Segmenter("en", { granularity: "word" });

const oneLine = (text) => text.replace(/[\x00-\x1f\x7f-\x9f\u2028\u2029]+/g, " ");
const hasLetters = (text) => /[\p{L}\p{N}]/u.test(text);
const isUnspaced = (character = "") => UNSPACED.test(character);

function joined(texts) {
  let last = "";
  return texts.filter(Boolean).map((text) => {
    const letters = [...text];
    const space = last && !(isUnspaced(last) && isUnspaced(letters[0])) ? " " : "";
    last = letters.at(-1);
    return space + text;
  }).join("");
}

// The words of a text, each with its punctuation and the space before it.
function splitWords(text) {
  const words = [];
  for (const piece of (text.match(/\s*\S+\s*$|\s*\S+/g) ?? []).flatMap(dictionaryWords)) {
    const closing = !hasLetters(piece) && /^\s*[?!:;»%]/.test(piece);
    if (words.length && (closing || !hasLetters(words.at(-1)))) words.push(words.pop() + piece);
    else words.push(piece);
  }
  if (words.length > 1 && !hasLetters(words.at(-1))) words.push(words.splice(-2).join(""));
  return words;
}

// No line may end on an opening mark, or start with a closing one, a small kana or a repetition mark.
function dictionaryWords(text) {
  if (!UNSPACED.test(text)) return [text];
  const words = [""];
  for (const { segment } of WORDS.segment(text)) {
    const before = [...words.at(-1)].at(-1) ?? " ";
    const opens = /^(?![ぁぃぅぇぉっゃゅょァィゥェォッャュョ])[\p{Lu}\p{Ll}\p{Lo}\p{N}\p{Ps}\p{Pi}]/u.test(segment);
    if (opens && !/[\s\p{Ps}\p{Pi}]/u.test(before) && UNSPACED.test(before + [...segment][0])) words.push(segment);
    else words.push(words.pop() + segment);
  }
  return words;
}

function firstDirection(text) {
  const letter = text.match(/\p{L}/u)?.[0];
  return letter && (RIGHT_TO_LEFT.test(letter) ? "rtl" : "ltr");
}

function isRightToLeft(text, language) {
  if (!RIGHT_TO_LEFT.test(text)) return false;
  const words = text.split(/\s+/).map(firstDirection).filter(Boolean), count = words.filter((word) => word === "rtl").length;
  return count > 0 && (2 * count >= words.length || RIGHT_TO_LEFT_LANGUAGES.includes(language));
}

// The label and then the text, with the marks that lay both out in the direction of the text.
function directed(text, label, rightToLeft) {
  const [mark, direction] = rightToLeft ? ["\u200f", "rtl"] : ["\u200e", "ltr"];
  let line = label ? `${label} ${text}`.trim() : text;
  if (!rightToLeft && ![line, [...label].reverse().join("")].map(firstDirection).includes("rtl")) return line;
  if (label && text && firstDirection([...text][0]) !== direction) line = `${label}${mark} ${text}`;
  return rightToLeft ? `${mark}\u202b${line}\u202c` : mark + line;
}
