// The one-file page: the editor, with the transcript and its sound inside the document.
import { render } from "preact";
import { useState } from "preact/hooks";
import { Editor } from "../editor/editor";
import { download, FILES } from "../formats/files";
import { Playback } from "../workspace/playback";
import { Dialog, Notice, useEvent, useUpdates } from "../workspace/ui";
import { Workspace } from "../workspace/Workspace";

const NAMES = {
  txt: "Text",
  srt: "Subtitles (SRT)",
  vtt: "Subtitles (VTT)",
  json: "Everything (JSON)",
};

const blank = document.documentElement.cloneNode(true) as HTMLElement;
const root = document.getElementById("root")!;
const name = root.dataset.name ?? "";
const held = (id: string) => document.getElementById(id)!.textContent ?? "";

function bytesOf(base64: string): Uint8Array<ArrayBuffer> {
  const text = atob(base64);
  return new Uint8Array(text.length).map((_, index) => text.charCodeAt(index));
}

const editor = new Editor(JSON.parse(held("transcript")));
const playback = new Playback(editor.transcript.duration);
const peaks = bytesOf(held("peaks"));
if (held("sound"))
  playback.load(URL.createObjectURL(new Blob([bytesOf(held("sound"))], { type: "audio/mpeg" })));

/** The page as it was opened, with the corrected transcript in place of the old one. */
function savedPage(): string {
  blank.querySelector("#transcript")!.textContent = FILES.json(editor.transcript).replaceAll(
    "<",
    "\\u003c",
  );
  return `<!doctype html>\n${blank.outerHTML}`;
}

function Status({ isUnsaved }: { isUnsaved: () => boolean }) {
  useUpdates(editor, "change");
  return (
    <span class="faint" role="status">
      {isUnsaved() ? "Not saved yet" : ""}
    </span>
  );
}

function Page() {
  const [saved, setSaved] = useState(editor.view.state.doc);
  const [isChoosing, setChoosing] = useState(false);
  const isUnsaved = () => !saved.eq(editor.view.state.doc);
  const save = () => {
    download(savedPage(), `${name}.html`);
    setSaved(editor.view.state.doc);
  };
  useUpdates(playback, "state");
  useEvent(window, "beforeunload", (event) => isUnsaved() && event.preventDefault());
  useEvent<KeyboardEvent>(window, "keydown", (event) => {
    if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    save();
  });
  const choose = (files: FileList | null) =>
    files?.[0] && playback.load(URL.createObjectURL(files[0]));
  const take = (format: keyof typeof FILES) => {
    download(FILES[format](editor.transcript), `${name}.${format}`);
    if (format === "json") setSaved(editor.view.state.doc);
    setChoosing(false);
  };
  return (
    <>
      <Workspace
        editor={editor}
        playback={playback}
        peaks={peaks}
        heading={
          <>
            <h1 dir="auto">{name}</h1>
            <Status isUnsaved={isUnsaved} />
          </>
        }
        actions={
          <>
            <button type="button" class="quiet" onClick={() => setChoosing(true)}>
              Export
            </button>
            <button type="button" class="primary" onClick={save}>
              Save page
            </button>
          </>
        }
        notices={
          (!playback.hasSound || playback.hasFailed) && (
            <Notice tone="plain">
              This page holds no sound.
              <label class="button">
                Choose the recording
                <input
                  type="file"
                  class="unseen"
                  onChange={(event) => choose(event.currentTarget.files)}
                />
              </label>
            </Notice>
          )
        }
      />
      {isChoosing && (
        <Dialog title="Export" onClose={() => setChoosing(false)}>
          <div class="choices">
            {Object.entries(NAMES).map(([format, label]) => (
              <button type="button" key={format} onClick={() => take(format as keyof typeof FILES)}>
                {label}
              </button>
            ))}
          </div>
          <p class="faint">
            Auricle opens the JSON, and writes Word files and other formats from it.
          </p>
        </Dialog>
      )}
    </>
  );
}

render(<Page />, root);
