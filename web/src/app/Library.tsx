// The first screen: adding recordings, the queue, the finished ones and the bin.
import { useEffect, useState } from "preact/hooks";
import { joined } from "../model/text";
import { shortClock } from "../model/transcript";
import { counted, Dialog, Icon, IconButton, Notice, useEvent, useTitle } from "../workspace/ui";
import { api, type Recording } from "./api";
import { clashes, recover } from "./drafts";
import { useAttempt, usePolled } from "./hooks";
import { JobProgress, UploadNotices } from "./Job";
import { type About, Options } from "./Options";
import { SearchResults } from "./Search";
import { uploads } from "./uploads";

const DAY = 24 * 3600;
const SHOWN_CHARACTERS = 260;

type Act = (recording: Recording, action: string) => void;

function Row({ recording, act }: { recording: Recording; act: Act }) {
  const { id, title, state, added, duration, revision, progress } = recording;
  const date = new Date(1000 * added).toLocaleDateString(undefined, { dateStyle: "medium" });
  const facts = [
    date,
    duration !== null && shortClock(duration),
    recording.is_video && "video",
    !recording.has_recording && "text only",
  ];
  const isActive = state === "queued" || state === "running";
  const words = joined(progress?.texts ?? []);
  return (
    <li>
      <div class="grow">
        {revision ? (
          <a class="title" href={`#${id}`}>
            <bdi>{title}</bdi>
          </a>
        ) : (
          <span class="title">
            <bdi>{title}</bdi>
          </span>
        )}
        <p class="faint">{facts.filter(Boolean).join(" · ")}</p>
        {isActive && <JobProgress recording={recording} />}
        {words && (
          <p class="coming" dir="auto">
            {words.length > SHOWN_CHARACTERS ? `…${words.slice(-SHOWN_CHARACTERS)}` : words}
          </p>
        )}
        {state === "failed" && (
          <p class="danger" role="alert">
            {recording.error}
          </p>
        )}
        {state === "cancelled" && <p class="faint">Cancelled</p>}
        {clashes.has(id) && (
          <p class="danger">Some edits clashed with another window's. Open it to choose.</p>
        )}
      </div>
      {isActive && (
        <button
          type="button"
          aria-label={`Cancel ${title}`}
          onClick={() => act(recording, "cancel")}
        >
          Cancel
        </button>
      )}
      {!isActive && state !== "done" && (
        <button
          type="button"
          aria-label={`Try ${title} again`}
          onClick={() => act(recording, "retry")}
        >
          Try again
        </button>
      )}
      <IconButton icon="bin" label={`Delete ${title}`} onClick={() => act(recording, "bin")} />
    </li>
  );
}

function Bin(props: {
  recordings: Recording[];
  days: number;
  act: Act;
  erase: (chosen: Recording[]) => void;
}) {
  const [doomed, setDoomed] = useState<Recording[]>();
  const daysLeft = ({ deleted }: Recording) =>
    Math.max(Math.ceil(props.days - (Date.now() / 1000 - deleted!) / DAY), 1);
  const erase = () => {
    props.erase(doomed!);
    setDoomed(undefined);
  };
  return (
    <details class="bin">
      <summary>{`Bin (${props.recordings.length})`}</summary>
      <ul class="card list">
        {props.recordings.map((recording) => (
          <li key={recording.id}>
            <div class="grow">
              <span class="title">
                <bdi>{recording.title}</bdi>
              </span>
              <p class="faint">{`Goes for good in ${counted(Math.min(daysLeft(recording), props.days), "day")}`}</p>
            </div>
            <button type="button" onClick={() => props.act(recording, "put-back")}>
              Put back
            </button>
            <button type="button" class="danger" onClick={() => setDoomed([recording])}>
              Delete now
            </button>
          </li>
        ))}
      </ul>
      <button type="button" class="danger" onClick={() => setDoomed(props.recordings)}>
        Empty the bin
      </button>
      {doomed && (
        <Dialog
          title={`Delete ${counted(doomed.length, "recording")} for good?`}
          onClose={() => setDoomed(undefined)}
        >
          <p>
            The library's copy of the sound, the text and all its versions are removed. This cannot
            be undone.
          </p>
          <div class="row">
            <button type="button" onClick={() => setDoomed(undefined)}>
              Keep
            </button>
            <button type="button" class="danger" onClick={erase}>
              Delete for good
            </button>
          </div>
        </Dialog>
      )}
    </details>
  );
}

export function Library({ onQuit }: { onQuit: () => void }) {
  const [recordings, trouble, refresh] = usePolled<Recording[]>("recordings");
  const [about, setAbout] = useState<About>();
  const [query, setQuery] = useState("");
  const [binned, setBinned] = useState<Recording>();
  const attempt = useAttempt();
  useTitle("Auricle");
  useEvent(uploads, "added", refresh);
  useEffect(() => {
    if (!trouble)
      attempt.run(() =>
        Promise.all([api<About>("settings").then(setAbout), recover().then(refresh)]),
      );
  }, [trouble]);

  const act: Act = (recording, action) =>
    attempt.run(async () => {
      await api(`recordings/${recording.id}/${action}`, {});
      setBinned(action === "bin" ? recording : undefined);
      refresh();
    });
  const erase = (chosen: Recording[]) =>
    attempt.run(async () => {
      setBinned(undefined);
      for (const { id } of chosen) await api(`recordings/${id}`, undefined, "DELETE");
      refresh();
    });
  const choose = (input: HTMLInputElement) => {
    uploads.add([...(input.files ?? [])]);
    input.value = "";
  };
  const kept = recordings?.filter(({ deleted }) => deleted === null) ?? [];
  const deleted = recordings?.filter((recording) => recording.deleted !== null) ?? [];
  return (
    <div class="library">
      <div class="top">
        <header class="bar">
          <h1>
            <img src="icon.svg" alt="" />
            Auricle
          </h1>
          <input
            class="query"
            type="search"
            dir="auto"
            placeholder="Search all transcripts"
            aria-label="Search all transcripts"
            value={query}
            onInput={(event) => setQuery(event.currentTarget.value)}
          />
          <button
            type="button"
            class="quiet"
            onClick={() => attempt.run(() => api("quit", {}).then(onQuit))}
          >
            Quit
          </button>
        </header>
        {(trouble || attempt.error) && <Notice>{trouble || attempt.error}</Notice>}
        {binned && (
          <Notice tone="plain">
            <span>
              <bdi>{binned.title}</bdi> is in the bin.
            </span>
            <button type="button" onClick={() => act(binned, "put-back")}>
              Undo
            </button>
          </Notice>
        )}
      </div>
      <div class="columns">
        <main>
          {query.trim() ? (
            <SearchResults query={query} />
          ) : (
            <>
              <div class={kept.length ? "drop" : "drop tall"}>
                <Icon name="upload" />
                <p>
                  <b>Drop audio or video here</b>
                </p>
                <label class="button primary">
                  Choose files
                  <input
                    type="file"
                    multiple
                    class="unseen"
                    onChange={(event) => choose(event.currentTarget)}
                  />
                </label>
                <p class="faint">
                  Nothing is sent to the internet. Subtitles and JSON transcripts can be added too.
                </p>
              </div>
              <UploadNotices />
              {kept.length > 0 && (
                <section aria-label="Recordings">
                  <h2>{counted(kept.length, "recording")}</h2>
                  <ul class="card list">
                    {kept.map((recording) => (
                      <Row key={recording.id} recording={recording} act={act} />
                    ))}
                  </ul>
                </section>
              )}
              {about && deleted.length > 0 && (
                <Bin recordings={deleted} days={about.bin_days} act={act} erase={erase} />
              )}
              {about && (
                <p class="faint folder">
                  The library is kept in <bdi>{about.folder}</bdi>
                </p>
              )}
            </>
          )}
        </main>
        {about && <Options about={about} />}
      </div>
    </div>
  );
}
