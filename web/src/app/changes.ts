// Sending what differs between two transcripts.
import type { Transcript } from "../model/transcript";
import { api } from "./api";

export interface Change {
  start: number;
  count: number;
  segments: Transcript["segments"];
  turns?: Transcript["turns"];
}

// A segment's `id` is only its place.
const plain = (value: unknown) => JSON.stringify(value, (key, x) => (key === "id" ? undefined : x));
const isSame = (a: unknown, b: unknown) => a === b || plain(a) === plain(b);

/** The one stretch of segments that differs, or null if nothing does. */
export function changeBetween(old: Transcript, now: Transcript): Change | null {
  const most = Math.min(old.segments.length, now.segments.length);
  let [start, tail] = [0, 0];
  while (start < most && isSame(old.segments[start], now.segments[start])) start++;
  while (start + tail < most && isSame(old.segments.at(-1 - tail), now.segments.at(-1 - tail)))
    tail++;
  const segments = now.segments.slice(start, now.segments.length - tail);
  const [count, turns] = [
    old.segments.length - tail - start,
    isSame(old.turns, now.turns) ? undefined : now.turns,
  ];
  return count || segments.length || turns ? { start, count, segments, turns } : null;
}

/** Keep a transcript that cannot be the present one as a version. Gives the version's id. */
export async function keepAsVersion(id: string, transcript: Transcript): Promise<number> {
  return (await api<{ id: number }>(`recordings/${id}/versions`, transcript)).id;
}

export const newToken = () =>
  Array.from(crypto.getRandomValues(new Uint32Array(3)), (x) => x.toString(36)).join("");
