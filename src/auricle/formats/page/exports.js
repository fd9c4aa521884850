// The downloads. They keep the rules of txt.py, cues.py, srt.py and vtt.py, but break cues more simply.

const LINE_WIDTH = 42, LONGEST_CUE = 7;
const width = (text) => [...text].length + (text.match(/[\u1100-\u115f\u2e80-\ua4cf\uac00-\ud7a3\uf900-\ufaff\uff00-\uff60]/g)?.length ?? 0);

function asJson(transcript) {
  const segments = transcript.segments.map((segment, id) => ({ ...segment, id }));
  return JSON.stringify({ ...transcript, text: joined(segments.map((segment) => segment.text)), segments }) + "\n";
}

function asText({ segments }) {
  const paragraphs = [];
  for (const segment of segments) {
    const open = paragraphs.at(-1);
    const continues = open && segment.speaker !== null && segment.speaker === open[0].speaker
      && segment.emotion?.label === open[0].emotion?.label
      && segment.start - open.at(-1).end < 3 && segment.start - open[0].start < 45;
    if (continues) open.push(segment);
    else paragraphs.push([segment]);
  }
  return paragraphs.map((paragraph) => {
    const { start, speaker, emotion } = paragraph[0], text = joined(paragraph.map((segment) => segment.text));
    const label = [speaker, emotion && `(${emotion.label})`].filter(Boolean).join(" ");
    return oneLine(speaker === null ? `${label} ${text}`.trim() : `[${clock(start)}] ${label}: ${text}`) + "\n";
  }).join("");
}

function cuesOf({ segments }, named) {
  const cues = [];
  for (const segment of [...segments].sort((a, b) => a.start - b.start)) {
    const { speaker } = segment, words = wordsOf(segment).map((word) => ({ ...word, word: oneLine(word.word) }));
    if (words.length && named && speaker && cues.at(-1)?.speaker !== speaker)
      words[0].word = `${oneLine(speaker)}: ${words[0].word.trimStart()}`;
    const fitting = words.flatMap((word) => (width(word.word.trim()) <= LINE_WIDTH
      ? [word] : spread(word.word.match(/\s?\S{1,21}/gu), word.start, word.end)));
    let cue = null;
    for (const { word, start, end } of fitting) {
      const fits = cue && width((cue.lines.at(-1) + word).trim()) <= LINE_WIDTH;
      if (!cue || end - cue.start > LONGEST_CUE || (!fits && cue.lines.length === 2))
        cues.push(cue = { start, end, speaker, lines: [word] });
      else cue.lines.push(fits ? cue.lines.pop() + word : word);
      cue.end = end;
    }
  }
  cues.forEach((cue, index) => {
    cue.start = Math.max(cue.start, cues[index - 1]?.end ?? 0);
    cue.end = Math.max(Math.min(Math.max(cue.end, cue.start + 1), cues[index + 1]?.start ?? Infinity), cue.start + 0.01);
    cue.text = cue.lines.map((line) => line.trim()).filter(Boolean).join("\n");
  });
  return cues;
}

function asSrt(transcript) {
  return cuesOf(transcript, speakersOf(transcript).length > 1).map(({ start, end, text }, index) =>
    `${index + 1}\n${clock(start, ",")} --> ${clock(end, ",")}\n${text.replace(/<(?=[/a-zA-Z])|\{(?=\\)|--(?=>)/g, "$&\u2060")}\n\n`,
  ).join("");
}

function asVtt(transcript) {
  const escaped = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
  return "WEBVTT\n\n" + cuesOf(transcript, false).map(({ start, end, speaker, text }) =>
    `${clock(start, ".")} --> ${clock(end, ".")}\n${speaker ? `<v ${escaped(oneLine(speaker).trim())}>` : ""}${escaped(text)}\n\n`,
  ).join("");
}

const EXPORTS = { json: asJson, txt: asText, srt: asSrt, vtt: asVtt };
