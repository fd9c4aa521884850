// Small parts that every screen uses.
import type { ComponentChildren } from "preact";
import { useEffect, useId, useLayoutEffect, useReducer, useRef, useState } from "preact/hooks";
import { oneLine } from "../model/text";

const ICONS = {
  back: "M15 5l-7 7 7 7",
  bin: "M5 7h14M10 7V4h4v3M7 7l1 13h8l1-13",
  close: "M6 6l12 12M18 6L6 18",
  down: "M6 9l6 6 6-6",
  forward: "M20 5v5h-5M19.5 10a8 8 0 1 0 0 5",
  pause: "M9 5v14M15 5v14",
  people: "M12 12a4 4 0 1 0 0-8 4 4 0 0 0 0 8M5 20c0-7 14-7 14 0",
  play: "M8 5v14l11-7z",
  redo: "M15 5l5 5-5 5M20 10H9a5 5 0 0 0 0 10h3",
  rewind: "M4 5v5h5M4.5 10a8 8 0 1 1 0 5",
  search: "M11 18a7 7 0 1 0 0-14 7 7 0 0 0 0 14M16 16l4 4",
  undo: "M9 5l-5 5 5 5M4 10h11a5 5 0 0 1 0 10h-3",
  up: "M6 15l6-6 6 6",
  upload: "M12 16V4M7 9l5-5 5 5M4 15v5h16v-5",
  zoom: "M11 18a7 7 0 1 0 0-14 7 7 0 0 0 0 14M16 16l4 4M8 11h6M11 8v6",
};

export function Icon({ name }: { name: keyof typeof ICONS }) {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      <path d={ICONS[name]} />
    </svg>
  );
}

interface IconButtonProps {
  icon: keyof typeof ICONS;
  label: string;
  onClick: () => void;
  disabled?: boolean;
  pressed?: boolean;
  class?: string;
}

export function IconButton({
  icon,
  label,
  onClick,
  disabled,
  pressed,
  class: more,
}: IconButtonProps) {
  return (
    <button
      type="button"
      class={`quiet square ${more ?? ""}`}
      aria-label={label}
      title={label}
      aria-pressed={pressed}
      disabled={disabled}
      onClick={onClick}
    >
      <Icon name={icon} />
    </button>
  );
}

/** A modal dialog that is open for as long as it is rendered. */
export function Dialog(props: {
  title: string;
  onClose: () => void;
  wide?: boolean;
  children: ComponentChildren;
}) {
  const [dialog, heading] = [useRef<HTMLDialogElement>(null), useId()];
  useLayoutEffect(() => {
    const [opener, element] = [document.activeElement, dialog.current!];
    element.showModal();
    return () => {
      element.close();
      if (opener instanceof HTMLElement) opener.focus({ preventScroll: true });
    };
  }, []);
  return (
    <dialog
      ref={dialog}
      class={props.wide ? "wide" : ""}
      aria-labelledby={heading}
      onCancel={props.onClose}
    >
      <h2 id={heading}>{props.title}</h2>
      {props.children}
      <IconButton icon="close" label="Close" class="corner" onClick={props.onClose} />
    </dialog>
  );
}

export function Notice({
  children,
  tone = "bad",
}: {
  children: ComponentChildren;
  tone?: "bad" | "plain";
}) {
  return (
    <div class={`notice ${tone}`} role={tone === "bad" ? "alert" : "status"}>
      {children}
    </div>
  );
}

export function Check(props: {
  checked: boolean;
  onChange: (checked: boolean) => void;
  children: ComponentChildren;
}) {
  return (
    <label class="check">
      <input
        type="checkbox"
        checked={props.checked}
        onChange={(event) => props.onChange(event.currentTarget.checked)}
      />
      <span>{props.children}</span>
    </label>
  );
}

/** A name that is changed in place. Enter, or leaving the field, hands over what was typed. */
export function NameField(props: {
  label: string;
  name: string;
  longest: number;
  onRename: (name: string) => unknown;
}) {
  const [typed, setTyped] = useState<string>();
  const finish = async () => {
    const name = oneLine(typed ?? "").trim();
    if (name && name !== props.name) await props.onRename(name);
    setTyped(undefined);
  };
  return (
    <input
      type="text"
      dir="auto"
      aria-label={props.label}
      maxLength={props.longest}
      value={typed ?? props.name}
      onInput={(event) => setTyped(event.currentTarget.value)}
      onKeyDown={(event) => event.key === "Enter" && !event.isComposing && finish()}
      onBlur={finish}
    />
  );
}

/** Call the latest `listener` on each of these events of `target`. */
export function useEvent<T extends Event>(
  target: EventTarget,
  types: string,
  listener: (event: T) => void,
): void {
  const latest = useRef(listener);
  latest.current = listener;
  useLayoutEffect(() => {
    const call = (event: Event) => latest.current(event as T);
    for (const type of types.split(" ")) target.addEventListener(type, call);
    return () => {
      for (const type of types.split(" ")) target.removeEventListener(type, call);
    };
  }, [target, types]);
}

/** Render again on each of these events of `target`. */
export function useUpdates(target: EventTarget, types: string): void {
  const [, update] = useReducer<number, void>((count) => count + 1, 0);
  useEvent(target, types, () => update());
}

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = title;
  }, [title]);
}

export const counted = (count: number, noun: string, plural = `${noun}s`) =>
  `${count.toLocaleString("en")} ${count === 1 ? noun : plural}`;
