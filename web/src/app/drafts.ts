// Edits that the server does not have yet, kept in the browser's own database.
//
// Each editing session has the transcript that it began with, and a draft: its document as of the
// last keystroke. A session holds a lock, so one without a lock has ended, and what it left is sent.
import { createStore, del, delMany, get, keys, setMany } from "idb-keyval";
import { documentOf, schema } from "../editor/document";
import { Reader } from "../editor/reader";
import { api, fetchTranscript, statusOf } from "./api";
import { changeBetween, keepAsVersion, newToken } from "./changes";

export interface Draft {
  id: string;
  /** The revision that the session began with. Those that it made begin with its own token. */
  base: string;
  /** One that is as the session found it is given by its number, so that a key writes little. */
  paragraphs: (number | object)[];
}

const store = createStore("auricle", "drafts");

/** For each recording whose recovered edits clashed with newer ones, the version that holds them. */
export const clashes = new Map<string, number>();

export function writeDraft(session: string, draft: Draft, source?: string): Promise<void> {
  const entries: [string, unknown][] = [[`draft ${session}`, draft]];
  return setMany(source ? [...entries, [`source ${session}`, source]] : entries, store);
}

export const removeDraft = (session: string) => del(`draft ${session}`, store);

export const removeSession = (session: string) =>
  delMany([`draft ${session}`, `source ${session}`], store);

async function recoverSession(session: string): Promise<void> {
  const [draft, source] = await Promise.all([
    get<Draft>(`draft ${session}`, store),
    get<string>(`source ${session}`, store),
  ]);
  if (draft && source) {
    const reader = new Reader(JSON.parse(source));
    const first = documentOf(reader.source);
    const paragraphs = draft.paragraphs.map((x) =>
      typeof x === "number" ? first.child(x) : schema.nodeFromJSON(x),
    );
    const mine = reader.read(schema.topNodeType.create(null, paragraphs)).transcript;
    const stored = await fetchTranscript(draft.id).catch((error) =>
      statusOf(error) === 404 ? null : Promise.reject(error),
    );
    const change = stored && changeBetween(stored.transcript, mine);
    if (change && (stored.revision === draft.base || stored.revision.startsWith(session))) {
      await api(`recordings/${draft.id}/changes`, {
        ...change,
        base: stored.revision,
        revision: newToken(),
      });
    } else if (change) clashes.set(draft.id, await keepAsVersion(draft.id, mine));
  }
  await removeSession(session);
}

async function recoverAll(): Promise<void> {
  const stored = await keys<string>(store).catch(() => []);
  for (const session of new Set(stored.map((key) => key.split(" ")[1]!))) {
    // Beyond loopback a page has no locks. A living session then sees its own edits as a clash.
    if (!navigator.locks) await recoverSession(session);
    else
      await navigator.locks.request(
        session,
        { ifAvailable: true },
        (lock) => lock && recoverSession(session),
      );
  }
}

let recovering: Promise<unknown> = Promise.resolve();

/** Send what ended sessions left, once `after` is over. Rejects if the server cannot take it. */
export function recover(after?: Promise<unknown>): Promise<unknown> {
  recovering = Promise.allSettled([recovering, after]).then(recoverAll);
  return recovering;
}
