// How far a recording's job has come, and the files that are still being copied.
import { IconButton, Notice, useUpdates } from "../workspace/ui";
import type { Recording } from "./api";
import { uploads } from "./uploads";

function timeLeft(seconds: number): string {
  if (seconds < 5) return "nearly done";
  return seconds < 55
    ? `${Math.ceil(seconds / 5) * 5} seconds left`
    : `about ${Math.max(Math.round(seconds / 60), 1)} min left`;
}

export function JobProgress({ recording: { progress, title } }: { recording: Recording }) {
  if (!progress) return <span class="faint">Waiting in the queue</span>;
  const { stage, share, left } = progress;
  const parts = [
    stage,
    share !== null && `${Math.floor(100 * share)}%`,
    left !== null && timeLeft(left),
  ];
  return (
    <div class="progress">
      {share === null ? (
        <progress key="unknown" aria-label={`Progress of ${title}`} />
      ) : (
        <progress key="known" aria-label={`Progress of ${title}`} value={share} />
      )}
      <span class="faint">{parts.filter(Boolean).join(" · ")}</span>
    </div>
  );
}

export function UploadNotices() {
  useUpdates(uploads, "change");
  return (
    <>
      {uploads.list.map((entry) =>
        entry.error ? (
          <Notice key={entry}>
            <span class="grow">
              <b>
                <bdi>{entry.file.name}</bdi>
              </b>{" "}
              was not added: {entry.error}
            </span>
            <IconButton icon="close" label="Dismiss" onClick={() => uploads.dismiss(entry)} />
          </Notice>
        ) : (
          <Notice key={entry} tone="plain">
            <span class="grow">
              Copying <bdi>{entry.file.name}</bdi> into the library
            </span>
            <progress aria-label="Copying" value={entry.share} />
          </Notice>
        ),
      )}
    </>
  );
}
