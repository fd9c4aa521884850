// Moving the turns along with segments that got another speaker, as transcript/consistency.py does.
import { firstIndex, rounded, type Segment, type Turn } from "./transcript";

/** A segment, and the speaker whose turn it lay in. */
export type Edited = { segment: Segment; former: string | null };

const overlap = (a: Segment, b: Turn) => Math.min(a.end, b.end) - Math.max(a.start, b.start);

export function turnsAfter(edited: Edited[], turns: Turn[]): Turn[] {
  const moved = edited.filter(
    ({ segment, former }) => former !== null && former !== segment.speaker,
  );
  if (!moved.length) return turns;
  const formers = new Set(moved.map(({ former }) => former));
  const found = turns.filter((turn) => !formers.has(turn.speaker));
  for (const former of formers) {
    const own = edited
      .filter((x) => x.former === former)
      .map((x) => x.segment)
      .sort((a, b) => a.start - b.start);
    const remains = own.some((segment) => segment.speaker === former);
    let latest = 0;
    const reach = own.map((segment) => {
      latest = Math.max(latest, segment.end);
      return latest;
    });
    for (const turn of turns.filter(({ speaker }) => speaker === former)) {
      const first = firstIndex(reach, (end) => end >= turn.start);
      const near = own.slice(
        first,
        firstIndex(own, ({ start }) => start > turn.end),
      );
      const owners = near.filter((segment) => overlap(segment, turn) > 0);
      if (!owners.length && !remains) {
        const sides = own.slice(Math.max(first - 1, 0), first + 1);
        owners.push(sides.reduce((a, b) => (overlap(b, turn) > overlap(a, turn) ? b : a)));
      }
      found.push(...(owners.length ? divided(turn, owners) : [turn]));
    }
  }
  return merged(found);
}

/** The turn, cut halfway between each two segments that now have different speakers. */
function divided(turn: Turn, owners: Segment[]): Turn[] {
  const changes = owners
    .slice(1)
    .map((b, n) => [owners[n]!, b] as const)
    .filter(([a, b]) => a.speaker !== b.speaker);
  const cuts = changes.map(([a, b]) =>
    Math.min(Math.max(rounded((a.end + b.start) / 2), turn.start), turn.end),
  );
  const times = [turn.start, ...cuts.sort((a, b) => a - b), turn.end];
  return [owners[0]!, ...changes.map(([, b]) => b)].flatMap(({ speaker }, n) =>
    speaker !== null && times[n]! < times[n + 1]!
      ? { start: times[n]!, end: times[n + 1]!, speaker }
      : [],
  );
}

/** The turns by their starts, with each speaker's overlapping turns joined. */
function merged(turns: Turn[]): Turn[] {
  const found: Turn[] = [];
  const latest = new Map<string, Turn>();
  for (const turn of turns.sort((a, b) => a.start - b.start).map((x) => ({ ...x }))) {
    const last = latest.get(turn.speaker);
    if (last && turn.start < last.end) last.end = Math.max(last.end, turn.end);
    else {
      latest.set(turn.speaker, turn);
      found.push(turn);
    }
  }
  return found;
}
