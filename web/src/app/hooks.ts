// Asking the server again and again, and doing something that may fail.
import { useEffect, useRef, useState } from "preact/hooks";
import { api, messageOf } from "./api";

const POLL_MILLISECONDS = 1000;

/** The latest answer for `path`, what went wrong with the last try, and a way to ask now. */
export function usePolled<T>(path: string): [T | undefined, string, () => void] {
  const [[value, error], setResult] = useState<[T | undefined, string]>([undefined, ""]);
  const [asked, setAsked] = useState(0);
  useEffect(() => {
    let [timer, isOver, last] = [0, false, ""];
    const poll = async () => {
      const [found, failure] = await api<T>(path).then(
        (answer) => [answer, ""] as const,
        (reason) => [undefined, messageOf(reason)] as const,
      );
      if (isOver) return;
      const now = JSON.stringify([found, failure]);
      if (now !== last) setResult(([old]) => [found ?? old, failure]);
      [last, timer] = [now, window.setTimeout(poll, POLL_MILLISECONDS)];
    };
    poll();
    return () => {
      isOver = true;
      clearTimeout(timer);
    };
  }, [path, asked]);
  return [value, error, () => setAsked((count) => count + 1)];
}

export interface Attempt {
  /** Do some work, and keep the message if it fails. */
  run: (work: () => Promise<unknown>) => Promise<void>;
  error: string;
  isBusy: boolean;
  clear: () => void;
}

export function useAttempt(): Attempt {
  const [error, setError] = useState("");
  const [isBusy, setBusy] = useState(false);
  const latest = useRef(0);
  const run = async (work: () => Promise<unknown>) => {
    const own = ++latest.current;
    setBusy(true);
    const failure = await work().then(() => "", messageOf);
    if (own !== latest.current) return;
    setError(failure);
    setBusy(false);
  };
  return { run, error, isBusy, clear: () => setError("") };
}
