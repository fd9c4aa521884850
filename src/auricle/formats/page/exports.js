// The downloads, as txt.py, srt.py and vtt.py write them.

function asJson(transcript) {
  const segments = transcript.segments.map((segment, id) => ({ ...segment, id }));
  return JSON.stringify({ ...transcript, text: joined(segments.map((segment) => segment.text)), segments }) + "\n";
}

function asText({ segments, language }) {
  const paragraphs = [];
  for (const segment of segments.filter(({ text }) => text)) {
    const open = paragraphs.at(-1);
    const continues = open && segment.speaker !== null && segment.speaker === open[0].speaker
      && segment.emotion?.label === open[0].emotion?.label
      && segment.start - open.at(-1).end < 3 && segment.start - open[0].start < 45;
    if (continues) open.push(segment);
    else paragraphs.push([segment]);
  }
  return paragraphs.map((paragraph) => {
    const { start, speaker, emotion } = paragraph[0], text = joined(paragraph.map((segment) => segment.text));
    const who = [speaker, emotion && `(${emotion.label})`].filter(Boolean).join(" ");
    const label = speaker === null ? who : `[${clock(start)}] ${who}:`;
    return oneLine(label ? directed(text, label, isRightToLeft(text, paragraph[0].language ?? language)) : text) + "\n";
  }).join("");
}

function asSrt(transcript) {
  return cuesOf(transcript, speakersOf(transcript).length > 1).map(({ start, end, lines }, index) =>
    `${index + 1}\n${clock(start, ",")} --> ${clock(end, ",")}\n${lines.join("\n").replace(/<(?=[/a-zA-Z])|\{(?=\\)|--(?=>)/g, "$&\u2060")}\n\n`,
  ).join("");
}

function asVtt(transcript) {
  const escaped = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
  const voiced = (text, speaker, endTag) => {
    const name = oneLine(speaker ?? "").trim();
    return name ? `<v ${escaped(name)}>${escaped(text)}${endTag}` : escaped(text);
  };
  return "WEBVTT\n\n" + cuesOf(transcript, false).map(({ start, end, speakers, lines }) => {
    const text = speakers.length === 1 ? voiced(lines.join("\n"), speakers[0], "")
      : lines.map((line, index) => voiced(line, speakers[index], "</v>")).join("\n");
    return `${clock(start, ".")} --> ${clock(end, ".")}\n${text}\n\n`;
  }).join("");
}

const EXPORTS = { json: asJson, txt: asText, srt: asSrt, vtt: asVtt };
