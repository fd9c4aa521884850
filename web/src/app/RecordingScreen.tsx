// One recording in the editor, kept in step with the library.
import { useEffect, useMemo, useRef, useState } from "preact/hooks";
import { Editor } from "../editor/editor";
import { Playback } from "../workspace/playback";
import { Icon, IconButton, NameField, Notice, useEvent, useTitle } from "../workspace/ui";
import { Workspace } from "../workspace/Workspace";
import { api, fetchTranscript, type Recording, request } from "./api";
import { RedoSpeakersDialog, VersionsDialog } from "./dialogs";
import { clashes, recover } from "./drafts";
import { ExportDialog } from "./Export";
import { useAttempt, usePolled } from "./hooks";
import { JobProgress, UploadNotices } from "./Job";
import { Picture } from "./Picture";
import { SaveState, SaveTrouble } from "./SaveState";
import { Saver } from "./saver";
import { uploads } from "./uploads";

type Session = { editor: Editor; saver: Saver };

const BackLink = () => (
  <a
    class="button quiet square"
    href="#library"
    aria-label="Back to the library"
    title="Back to the library"
  >
    <Icon name="back" />
  </a>
);

/** Opens the transcript, and again whenever it has been changed elsewhere. */
export function RecordingScreen({ id, time }: { id: string; time?: number }) {
  const [recording, trouble, refresh] = usePolled<Recording>(`recordings/${id}`);
  const [session, setSession] = useState<Session>();
  const [opening, present] = [useAttempt(), useRef<Session>(undefined)];
  const isUnwanted = useRef(false);
  const open = async () => {
    await recover();
    const stored = await fetchTranscript(id);
    const old = present.current?.saver;
    // Whatever was typed meanwhile meets the newer text as a clash.
    if (isUnwanted.current || (old && (!old.isSaved || old.revision === stored.revision))) return;
    const editor = new Editor(stored.transcript);
    present.current = { editor, saver: new Saver(id, editor, stored) };
    present.current.saver.addEventListener("clash", () => setTimeout(() => opening.run(open)));
    setSession(present.current);
  };
  useEffect(() => {
    const saver = session?.saver;
    const isBehind = !saver || (saver.isSaved && !saver.knows(recording?.revision));
    if (isBehind && !trouble) opening.run(open);
  }, [recording?.revision, trouble]);
  useEffect(
    () => () => {
      session?.saver.close();
      session?.editor.destroy();
    },
    [session],
  );
  useEffect(
    () => () => {
      isUnwanted.current = true;
    },
    [],
  );
  useEffect(() => {
    if (recording && !recording.revision) location.replace("#library"); // Its job is shown there.
  }, [recording]);
  useTitle(recording ? `${recording.title} · Auricle` : "Auricle");

  if (session && recording) {
    const reopen = () => open().then(refresh);
    return (
      <Opened
        {...session}
        recording={recording}
        trouble={trouble || opening.error}
        time={time}
        refresh={refresh}
        reopen={reopen}
      />
    );
  }
  return (
    <>
      <header class="bar">
        <BackLink />
      </header>
      {(trouble || opening.error) && <Notice>{trouble || opening.error}</Notice>}
    </>
  );
}

interface Props extends Session {
  recording: Recording;
  trouble: string;
  time?: number;
  refresh: () => void;
  reopen: () => Promise<void>;
}

function Opened({ editor, saver, recording, trouble, time, refresh, reopen }: Props) {
  const { id, title, state } = recording;
  const path = `recordings/${id}`;
  const playback = useMemo(() => new Playback(editor.transcript.duration), []);
  const [peaks, setPeaks] = useState(new Uint8Array());
  const [dialog, setDialog] = useState<"export" | "versions" | "speakers">();
  const [said, setSaid] = useState("");
  const attempt = useAttempt();
  useEffect(() => {
    if (time !== undefined) playback.seek(time);
    return () => playback.close();
  }, []);
  useEffect(() => {
    if (!recording.is_playable) return;
    playback.load(`api/${path}/audio`);
    attempt.run(async () =>
      setPeaks(new Uint8Array(await (await request(`${path}/peaks`)).arrayBuffer())),
    );
  }, [recording.is_playable]);
  // The browser's own Save would store the page without its text.
  useEvent<KeyboardEvent>(
    window,
    "keydown",
    (event) => event.key === "s" && (event.ctrlKey || event.metaKey) && event.preventDefault(),
  );

  const post = (action: string, body = {}) =>
    attempt.run(() => api(`${path}/${action}`, body).then(refresh));
  const restore = async (version: number) => {
    await saver.flush();
    await api(`${path}/versions/${version}/restore`, {});
    clashes.delete(id);
    await reopen();
  };
  const redo = async (count: string) => {
    await saver.flush();
    await api(`${path}/speakers`, { count });
    refresh();
  };
  const remember = (speaker: string) =>
    attempt.run(async () => {
      await saver.flush();
      const { notes } = await api<{ notes: string[] }>(`${path}/voice`, { speaker });
      setSaid(
        [`New recordings will name ${speaker}.`, ...notes.map((note) => `(${note})`)].join(" "),
      );
    });
  const keepTheirs = () => {
    clashes.delete(id);
    setSaid("Your other edits stay under Versions.");
  };
  const [close, clash] = [() => setDialog(undefined), clashes.get(id)];

  const notices = (
    <>
      <SaveTrouble saver={saver} editor={editor} title={title} trouble={trouble} />
      {clash !== undefined && (
        <Notice>
          This transcript was changed in another window, whose text you see now. Your own is kept.
          <button type="button" onClick={() => attempt.run(() => restore(clash))}>
            Use mine instead
          </button>
          <button type="button" onClick={keepTheirs}>
            Keep this one
          </button>
        </Notice>
      )}
      {attempt.error && (
        <Notice>
          <span class="grow">{attempt.error}</span>
          <IconButton icon="close" label="Dismiss" onClick={attempt.clear} />
        </Notice>
      )}
      {said && (
        <Notice tone="plain">
          <span class="grow">{said}</span>
          <IconButton icon="close" label="Dismiss" onClick={() => setSaid("")} />
        </Notice>
      )}
      {recording.deleted !== null && (
        <Notice>
          This recording is in the bin.
          <button type="button" onClick={() => post("put-back")}>
            Put back
          </button>
        </Notice>
      )}
      {(state === "queued" || state === "running") && (
        <Notice tone="plain">
          <div class="grow">
            <JobProgress recording={recording} />
          </div>
          <button type="button" onClick={() => post("cancel")}>
            Cancel
          </button>
        </Notice>
      )}
      {(state === "failed" || (state === "cancelled" && !recording.is_playable)) && (
        <Notice>
          {recording.error ?? "The sound is not ready to be played."}
          <button type="button" onClick={() => post("retry")}>
            Try again
          </button>
        </Notice>
      )}
      {!recording.has_recording && (
        <Notice tone="plain">
          This transcript has no sound yet.
          <label class="button">
            Add its recording
            <input
              type="file"
              class="unseen"
              onChange={({ currentTarget: { files } }) => files?.[0] && uploads.send(files[0], id)}
            />
          </label>
        </Notice>
      )}
      <UploadNotices />
    </>
  );
  return (
    <>
      <Workspace
        editor={editor}
        playback={playback}
        peaks={peaks}
        notices={notices}
        picture={recording.is_video && <Picture id={id} playback={playback} />}
        heading={
          <>
            <BackLink />
            <h1 class="named">
              <NameField
                label="Title"
                name={title}
                longest={200}
                onRename={(title) => post("title", { title })}
              />
            </h1>
            <SaveState saver={saver} />
          </>
        }
        actions={
          <>
            <button type="button" class="quiet" onClick={() => setDialog("versions")}>
              Versions
            </button>
            <button type="button" class="primary" onClick={() => setDialog("export")}>
              Export
            </button>
          </>
        }
        speakerActions={(speaker) =>
          recording.has_recording && (
            <button
              type="button"
              aria-label={`Remember the voice of ${speaker}`}
              onClick={() => remember(speaker)}
            >
              Remember voice
            </button>
          )
        }
        underSpeakers={
          recording.has_recording && (
            <button type="button" onClick={() => setDialog("speakers")}>
              Find the speakers again…
            </button>
          )
        }
      />
      {dialog === "export" && <ExportDialog recording={recording} saver={saver} onClose={close} />}
      {dialog === "versions" && <VersionsDialog id={id} restore={restore} onClose={close} />}
      {dialog === "speakers" && <RedoSpeakersDialog redo={redo} onClose={close} />}
    </>
  );
}
