// Talking to the app's server.
import type { Transcript } from "../model/transcript";

export interface Recording {
  id: string;
  title: string;
  added: number;
  deleted: number | null;
  duration: number | null;
  revision: string | null;
  state: "queued" | "running" | "failed" | "cancelled" | "done";
  error: string | null;
  progress: { stage: string; share: number | null; left: number | null; texts: string[] } | null;
  has_recording: boolean;
  is_video: boolean;
  is_playable: boolean;
}

export const LOST =
  "Auricle is not running, or cannot be reached. Start it again, and this page goes on by itself.";
const TIMEOUT_MILLISECONDS = 30_000;

/** The `status` is 0 if no answer came. */
export class ApiError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export const messageOf = (error: unknown) =>
  error instanceof Error ? error.message : String(error);
export const statusOf = (error: unknown) => (error instanceof ApiError ? error.status : undefined);

function refusal(status: number, body: string): ApiError {
  if (status === 401) dispatchEvent(new Event("keyneeded"));
  try {
    return new ApiError(status, JSON.parse(body).message ?? `Auricle answered ${status}.`);
  } catch {
    return new ApiError(status, status ? `Something went wrong inside Auricle (${status}).` : LOST);
  }
}

/** With a `body` it is a POST, unless `method` says otherwise. Work that `isLong` has no time limit. */
export async function request(
  path: string,
  body?: object,
  method?: string,
  isLong = false,
): Promise<Response> {
  const response = await fetch(`api/${path}`, {
    method: method ?? (body ? "POST" : "GET"),
    body: body && JSON.stringify(body),
    headers: { "Content-Type": "application/json" },
    signal: isLong ? undefined : AbortSignal.timeout(TIMEOUT_MILLISECONDS),
  }).catch(() => undefined);
  if (!response?.ok) throw refusal(response?.status ?? 0, (await response?.text()) ?? "");
  return response;
}

export const api = async <T>(path: string, body?: object, method?: string): Promise<T> =>
  (await request(path, body, method)).json();

/** A transcript as the server has it. `text` is its JSON. */
export interface Stored {
  revision: string;
  text: string;
  transcript: Transcript;
}

export async function fetchTranscript(id: string): Promise<Stored> {
  const response = await request(`recordings/${id}/transcript`);
  const text = await response.text();
  return {
    revision: JSON.parse(response.headers.get("X-Revision")!),
    text,
    transcript: JSON.parse(text),
  };
}

/** Send a file, and give its recording's id. `fetch` cannot tell how far an upload has come. */
export function upload(
  path: string,
  file: File,
  onProgress: (share: number) => void,
): Promise<string> {
  return new Promise((resolve, reject) => {
    const sending = new XMLHttpRequest();
    sending.open("POST", `api/${path}?name=${encodeURIComponent(file.name)}`);
    sending.upload.onprogress = ({ loaded, total }) => onProgress(loaded / (total || 1));
    sending.onloadend = () => {
      if (sending.status === 200) resolve(JSON.parse(sending.responseText).id);
      else if (sending.status) reject(refusal(sending.status, sending.responseText));
      else
        reject(
          new ApiError(0, "It could not be copied. It may be a folder, or Auricle is not running."),
        );
    };
    sending.send(file);
  });
}
