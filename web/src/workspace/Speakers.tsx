// The list of speakers, and the dialog that gives words to one of them.
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { assignSpeaker, renameSpeaker } from "../editor/commands";
import { huesOf } from "../editor/decorations";
import type { Editor } from "../editor/editor";
import { oneLine } from "../model/text";
import { type Segment, shortClock } from "../model/transcript";
import type { Playback } from "./playback";
import { Dialog, IconButton, NameField } from "./ui";

const LONGEST_NAME = 100;
const SAMPLE_SECONDS = 8;

const length = ({ start, end }: Segment) => end - start;

interface Props {
  editor: Editor;
  playback: Playback;
  /** Further buttons for one speaker. */
  actions?: (speaker: string) => ComponentChildren;
}

export function Speakers({ editor, playback, actions }: Props) {
  const { transcript } = editor;
  const hues = huesOf(transcript);
  const total = transcript.segments.reduce((sum, segment) => sum + length(segment), 0) || 1;
  if (!hues.size) return <p class="faint">No speaker has a name yet.</p>;
  return (
    <ul class="speakers">
      {[...hues].map(([name, hue], index) => {
        const own = transcript.segments.filter(({ speaker }) => speaker === name);
        const seconds = own.reduce((sum, segment) => sum + length(segment), 0);
        const { start, end } = own.reduce((a, b) => (length(b) > length(a) ? b : a));
        return (
          // By its place, so that a field keeps the focus when its name changes.
          <li key={index} style={`--hue: ${hue}`}>
            <NameField
              label={`Name of ${name}`}
              longest={LONGEST_NAME}
              name={name}
              onRename={(to) => editor.run(renameSpeaker(name, to))}
            />
            <IconButton
              icon="play"
              label={`Hear ${name}`}
              disabled={!playback.hasSound}
              onClick={() => playback.play(start, Math.min(end, start + SAMPLE_SECONDS))}
            />
            <div class="details">
              <span>{`${Math.round((100 * seconds) / total)}% · ${shortClock(seconds)}`}</span>
              {hues.size > 1 && (
                <select
                  aria-label={`Merge ${name} into`}
                  value={name}
                  onChange={(event) => editor.run(renameSpeaker(name, event.currentTarget.value))}
                >
                  <option value={name} hidden>
                    Merge
                  </option>
                  {[...hues.keys()]
                    .filter((other) => other !== name)
                    .map((other) => (
                      <option key={other} value={other}>
                        {other}
                      </option>
                    ))}
                </select>
              )}
              {actions?.(name)}
            </div>
          </li>
        );
      })}
    </ul>
  );
}

export function SpeakerDialog({ editor, onClose }: { editor: Editor; onClose: () => void }) {
  const [name, setName] = useState("");
  const assign = (speaker: string) => {
    if (speaker) editor.run(assignSpeaker(speaker));
    onClose();
  };
  const submit = (event: Event) => {
    event.preventDefault();
    assign(oneLine(name).trim());
  };
  return (
    <Dialog
      title={
        editor.view.state.selection.empty ? "Who says this paragraph?" : "Who says these words?"
      }
      onClose={onClose}
    >
      <div class="choices">
        {[...huesOf(editor.transcript)].map(([speaker, hue]) => (
          <button
            type="button"
            key={speaker}
            class="speaker"
            style={`--hue: ${hue}`}
            onClick={() => assign(speaker)}
          >
            <bdi>{speaker}</bdi>
          </button>
        ))}
      </div>
      <form class="row" onSubmit={submit}>
        <input
          type="text"
          dir="auto"
          aria-label="A new speaker"
          placeholder="A new speaker"
          maxLength={LONGEST_NAME}
          value={name}
          onInput={(event) => setName(event.currentTarget.value)}
        />
        <button type="submit">Add</button>
      </form>
    </Dialog>
  );
}
