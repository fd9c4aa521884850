// The files that a page writes by itself, as txt.py, srt.py and vtt.py do.
import { directed, hasLetters, isRightToLeft, joined, oneLine } from "../model/text";
import { clock, paragraphsOf, speakersOf, type Transcript } from "../model/transcript";
import { cuesOf } from "./cues";

const WORD_JOINER = "\u2060";

function asJson(transcript: Transcript): string {
  const segments = transcript.segments.map((segment, id) => ({ ...segment, id }));
  const text = joined(segments.map((segment) => segment.text));
  return `${JSON.stringify({ ...transcript, text, segments })}\n`;
}

function asText({ segments, language }: Transcript): string {
  const lines = paragraphsOf(segments, false).map((paragraph) => {
    const { start, speaker, emotion, language: own } = paragraph[0]!;
    const text = oneLine(joined(paragraph.map((segment) => segment.text)));
    const who = oneLine([speaker, emotion && `(${emotion.label})`].filter(Boolean).join(" "));
    const label = speaker ? `[${clock(start)}] ${who}:` : who;
    return `${label ? directed(text, label, isRightToLeft(text, own ?? language)) : text}\n`;
  });
  return lines.join("");
}

/** A line without a name, so marked that its start is not taken for one. */
const guarded = (line: string) =>
  line.replace(/^([^:：]{1,100})(:(?=\s|\u202c?$)|：)/u, (all, name, colon) =>
    hasLetters(name) ? name + WORD_JOINER + colon : all,
  );

function asSrt(transcript: Transcript): string {
  const blocks = cuesOf(transcript, speakersOf(transcript).length > 1).map(
    ({ start, end, lines }, index) => {
      const text = lines.map((line) => (line.label ? line.text : guarded(line.text))).join("\n");
      const plain = text.replace(
        /<(?=[/a-zA-Z])|\{(?=\\)|--(?=>)|\\(?=[Nnh])/g,
        `$&${WORD_JOINER}`,
      );
      return `${index + 1}\n${clock(start, ",")} --> ${clock(end, ",")}\n${plain}\n\n`;
    },
  );
  return blocks.join("");
}

function asVtt(transcript: Transcript): string {
  const escaped = (text: string) =>
    text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
  const voiced = (text: string, speaker: string | null | undefined, endTag: string) => {
    const name = oneLine(speaker ?? "").trim();
    return name ? `<v ${escaped(name)}>${escaped(text)}${endTag}` : escaped(text);
  };
  const blocks = cuesOf(transcript, false).map(({ start, end, speakers, lines }) => {
    const texts = lines.map(({ text }) => (speakers.some(Boolean) ? text : guarded(text)));
    const text =
      speakers.length === 1
        ? voiced(texts.join("\n"), speakers[0], "")
        : texts.map((line, index) => voiced(line, speakers[index], "</v>")).join("\n");
    return `${clock(start, ".")} --> ${clock(end, ".")}\n${text}\n\n`;
  });
  return `WEBVTT\n\n${blocks.join("")}`;
}

export const FILES = { json: asJson, txt: asText, srt: asSrt, vtt: asVtt };

/** Hand a file to the browser to save. */
export function download(content: BlobPart, name: string): void {
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
