// What a search of the whole library finds.
import { useEffect, useState } from "preact/hooks";
import { folded } from "../model/text";
import { shortClock } from "../model/transcript";
import { counted, Notice } from "../workspace/ui";
import { api } from "./api";
import { useAttempt } from "./hooks";

type Hit = { id: string; title: string; start: number; speaker: string | null; text: string };

const [WAIT_MILLISECONDS, MOST_HITS] = [150, 200];

function Marked({ text, query }: { text: string; query: string }) {
  const terms = folded(query)
    .trim()
    .split(/\s+/)
    .map((term) => term.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  let done = 0;
  const parts = folded(text)
    .split(new RegExp(`(${terms.join("|")})`))
    .map(({ length }, index) => {
      const part = text.slice(done, done + length);
      done += length;
      return index % 2 ? <mark key={done}>{part}</mark> : part;
    });
  return <span dir="auto">{parts}</span>;
}

export function SearchResults({ query }: { query: string }) {
  const [found, setFound] = useState<{ query: string; hits: Hit[] }>();
  const attempt = useAttempt();
  useEffect(() => {
    let isOver = false;
    const search = async () => {
      const hits = await api<Hit[]>("search", { query });
      if (!isOver) setFound({ query, hits });
    };
    const timer = setTimeout(() => attempt.run(search), WAIT_MILLISECONDS);
    return () => {
      isOver = true;
      clearTimeout(timer);
    };
  }, [query]);
  if (attempt.error) return <Notice>{attempt.error}</Notice>;
  if (!found) return null;
  const { length } = found.hits;
  return (
    <section aria-label="Search results">
      <h2 aria-live="polite">
        {length
          ? `${length >= MOST_HITS ? "The first " : ""}${counted(length, "passage")}`
          : "Nothing found"}
      </h2>
      <ul class="card list">
        {found.hits.map((hit) => (
          <li key={hit}>
            <a class="hit grow" href={`#${hit.id}/${hit.start}`}>
              <span class="faint">
                <bdi>{hit.title}</bdi> · {shortClock(hit.start)}
                {hit.speaker && (
                  <>
                    {" "}
                    · <bdi>{hit.speaker}</bdi>
                  </>
                )}
              </span>
              <Marked text={hit.text} query={found.query} />
            </a>
          </li>
        ))}
      </ul>
    </section>
  );
}
