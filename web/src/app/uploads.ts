// Files on their way into the library. They go on while another screen is open.
import { messageOf, upload } from "./api";

export interface Upload {
  file: File;
  share: number;
  error?: string;
}

const isTranscript = (file: File) => /\.(json|srt|vtt)$/i.test(file.name);
const stemOf = (file: File) => file.name.replace(/\.[^.]*$/, "");

/** Its events are "change", and "added" when a file has arrived. */
class Uploads extends EventTarget {
  list: Upload[] = [];
  private last: Promise<unknown> = Promise.resolve();

  get isBusy(): boolean {
    return this.list.some(({ error }) => !error);
  }

  /** A transcript and a recording of one name belong together, and are not transcribed. */
  add(files: File[]): void {
    const recordings = files.filter((file) => !isTranscript(file));
    for (const transcript of files.filter(isTranscript)) {
      const index = recordings.findIndex((file) => stemOf(file) === stemOf(transcript));
      const imported = this.send(transcript);
      if (index >= 0) this.send(recordings.splice(index, 1)[0]!, imported);
    }
    for (const file of recordings) this.send(file);
  }

  /** Send a file after those before it; with `owner`, as the recording of that transcript. */
  send(file: File, owner?: Promise<string | undefined> | string): Promise<string | undefined> {
    const entry: Upload = { file, share: 0 };
    this.update([...this.list, entry]);
    const sent = this.last.then(async () => {
      const id = await owner;
      try {
        const added = await upload(
          id ? `recordings/${id}/recording` : "recordings",
          file,
          (share) => {
            entry.share = share;
            this.update();
          },
        );
        this.dismiss(entry);
        this.dispatchEvent(new Event("added"));
        return added;
      } catch (error) {
        entry.error = messageOf(error).replace(`${file.name}: `, "");
        this.update();
        return undefined;
      }
    });
    this.last = sent;
    return sent;
  }

  dismiss(entry: Upload): void {
    this.update(this.list.filter((other) => other !== entry));
  }

  private update(list = this.list): void {
    this.list = list;
    this.dispatchEvent(new Event("change"));
  }
}

export const uploads = new Uploads();
