// Saving each edit as it is made: at once in the browser, and then on the server.
import type { Node } from "prosemirror-model";
import type { Editor } from "../editor/editor";
import type { Transcript } from "../model/transcript";
import { api, fetchTranscript, messageOf, type Stored, statusOf } from "./api";
import { type Change, changeBetween, keepAsVersion, newToken } from "./changes";
import { clashes, recover, removeDraft, removeSession, writeDraft } from "./drafts";

const [SEND_MILLISECONDS, RETRY_MILLISECONDS] = [150, 1500];
// The browser's copy of the transcript is slow to write, so it outlasts a short pause in the typing.
const TIDY_MILLISECONDS = 5000;

/** Its events are "state", and "clash" once another window's edits have come between. */
export class Saver extends EventTarget {
  isSaved = true;
  /** Why the server does not have the edits, and whether at least this browser has. */
  trouble = "";
  hasDraft = true;
  revision: string;
  private readonly session = newToken();
  private acknowledged: Transcript;
  /** It is sent again until it is answered, as it may have arrived. */
  private sent?: { body: Change & { base: string; revision: string }; transcript: Transcript };
  private sending: Promise<void> = Promise.resolve();
  private timer = 0;
  private tidying = 0;
  private readonly numbers: Map<Node, number>;
  private hasSource = false;
  private isClosed = false;
  private unlock = () => {};
  private unlocked?: Promise<unknown>;

  constructor(
    private id: string,
    private editor: Editor,
    private stored: Stored,
  ) {
    super();
    [this.revision, this.acknowledged] = [stored.revision, stored.transcript];
    this.numbers = new Map(editor.view.state.doc.children.map((node, n) => [node, n]));
    const held = new Promise<void>((resolve) => {
      this.unlock = resolve;
    });
    this.unlocked = navigator.locks?.request(this.session, () => held);
    editor.addEventListener("change", () => this.changed());
  }

  /** Whether a revision is the one that this session began with, or one that it made. */
  knows(revision?: string | null): boolean {
    return !revision || revision === this.stored.revision || revision.startsWith(this.session);
  }

  /** Send all that is unsaved now. Rejects if that fails. */
  flush(): Promise<void> {
    clearTimeout(this.timer);
    this.timer = 0;
    this.sending = this.sending.catch(() => {}).then(() => this.sendAll());
    return this.sending;
  }

  /** End the session. What cannot be sent now stays as a draft. */
  close(): void {
    this.isClosed = true;
    const ended = this.flush()
      .finally(this.unlock)
      .catch(() => {})
      .then(() => this.unlocked);
    recover(ended).catch(() => {});
  }

  private changed(): void {
    clearTimeout(this.tidying);
    const draft = {
      id: this.id,
      base: this.stored.revision,
      paragraphs: this.editor.view.state.doc.children.map((x) => this.numbers.get(x) ?? x.toJSON()),
    };
    const source = this.hasSource && navigator.locks ? undefined : this.stored.text;
    this.hasSource = true;
    writeDraft(this.session, draft, source).then(
      () => this.set({ hasDraft: true }),
      () => this.set({ hasDraft: false, hasSource: false }),
    );
    this.set({ isSaved: false });
    this.sendIn(SEND_MILLISECONDS);
  }

  private sendIn(milliseconds: number): void {
    if (!this.timer && !this.isClosed)
      this.timer = window.setTimeout(() => this.flush().catch(() => {}), milliseconds);
  }

  private async sendAll(): Promise<void> {
    if (this.isSaved) return;
    try {
      await this.sendChanges().catch((error) =>
        statusOf(error) === 409 ? this.clash() : Promise.reject(error),
      );
    } catch (error) {
      this.set({ trouble: messageOf(error) });
      this.sendIn(RETRY_MILLISECONDS);
      throw error;
    }
    this.set({ isSaved: true, trouble: "" });
    removeDraft(this.session).catch(() => {});
    this.tidying = window.setTimeout(() => {
      this.hasSource = false;
      removeSession(this.session).catch(() => {});
    }, TIDY_MILLISECONDS);
  }

  private async sendChanges(): Promise<void> {
    for (;;) {
      if (!this.sent) {
        const { transcript } = this.editor;
        const change = changeBetween(this.acknowledged, transcript);
        if (!change) return;
        this.sent = {
          body: { ...change, base: this.revision, revision: this.session + newToken() },
          transcript,
        };
      }
      await api(`recordings/${this.id}/changes`, this.sent.body).catch((error) => {
        if (statusOf(error) === 400) this.sent = undefined; // It will never be taken as it is.
        throw error;
      });
      [this.revision, this.acknowledged, this.sent] = [
        this.sent.body.revision,
        this.sent.transcript,
        undefined,
      ];
    }
  }

  /** Neither text is dropped: the other stays the present one, and this becomes a version. */
  private async clash(): Promise<void> {
    this.editor.setEditable(false);
    const mine = this.editor.transcript;
    if (changeBetween((await fetchTranscript(this.id)).transcript, mine))
      clashes.set(this.id, await keepAsVersion(this.id, mine));
    this.dispatchEvent(new Event("clash"));
  }

  private set(state: {
    isSaved?: boolean;
    trouble?: string;
    hasDraft?: boolean;
    hasSource?: boolean;
  }): void {
    Object.assign(this, state);
    this.dispatchEvent(new Event("state"));
  }
}
