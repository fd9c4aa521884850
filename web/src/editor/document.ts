// A transcript as a ProseMirror document: paragraphs with a speaker, and text that is marked with
// the segment it came from. Times are not in it: `Reader` finds them by those marks.
import { type Node, Schema } from "prosemirror-model";
import { oneLine, spaceBetween } from "../model/text";
import { paragraphsOf, type Transcript } from "../model/transcript";

export const schema = new Schema({
  nodes: {
    doc: { content: "paragraph+" },
    paragraph: {
      content: "text*",
      // `isChosen` says that a person began it, so that it stays a paragraph in every format.
      attrs: { speaker: { default: null }, isChosen: { default: false } },
      toDOM: ({ attrs }) => ["p", { "data-speaker": attrs.speaker ?? "" }, 0],
    },
    text: {},
  },
  marks: { segment: { attrs: { index: {} }, toDOM: () => ["span", 0] } },
});

export const shownText = (text: string) => oneLine(text).trim();

export function documentOf({ segments }: Transcript): Node {
  const indices = new Map(segments.map((segment, index) => [segment, index]));
  const paragraphs = paragraphsOf(segments, true).map((group) => {
    // The space before a segment is part of it, so that typing on either side of it stays there.
    const texts = group.flatMap((segment, n) => {
      const text = shownText(segment.text);
      const mark = schema.mark("segment", { index: indices.get(segment) });
      return text ? schema.text(spaceBetween(group[n - 1]?.text ?? "", text) + text, [mark]) : [];
    });
    return schema.node(
      "paragraph",
      { speaker: group[0]!.speaker, isChosen: group[0]!.paragraph === true },
      texts,
    );
  });
  return schema.node("doc", null, paragraphs.length ? paragraphs : [schema.node("paragraph")]);
}
