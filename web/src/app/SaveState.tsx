// Whether the edits are saved, and what can be done if they are not.
import type { Editor } from "../editor/editor";
import { download, FILES } from "../formats/files";
import { Notice, useEvent, useUpdates } from "../workspace/ui";
import type { Saver } from "./saver";

export function SaveState({ saver }: { saver: Saver }) {
  useUpdates(saver, "state");
  useEvent(
    window,
    "beforeunload",
    (event) => !saver.isSaved && (saver.trouble || !saver.hasDraft) && event.preventDefault(),
  );
  const text = saver.trouble ? "Not saved" : saver.isSaved ? "Saved" : "Saving…";
  return <span class={saver.trouble ? "saved danger" : "saved faint"}>{text}</span>;
}

/** `trouble` is what is wrong with the server while there is nothing to save. */
export function SaveTrouble(props: {
  saver: Saver;
  editor: Editor;
  title: string;
  trouble: string;
}) {
  const { saver } = props;
  useUpdates(saver, "state");
  if (!saver.trouble) return props.trouble ? <Notice>{props.trouble}</Notice> : null;
  return (
    <Notice>
      <span>
        {saver.trouble}{" "}
        {saver.hasDraft
          ? "Your edits are kept in this browser, and are saved as soon as that works."
          : "Keep this tab open, or your latest edits are lost."}
      </span>
      <button
        type="button"
        onClick={() => download(FILES.json(props.editor.transcript), `${props.title}.json`)}
      >
        Download a copy
      </button>
    </Notice>
  );
}
