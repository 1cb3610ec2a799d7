import { createStore, useStore } from "../store";

const SHOWN_MS = 4000;
const message = createStore("");
let timer: number | undefined;

/** Confirms an action, on screen and to screen readers. */
export function announce(text: string) {
  message.set(text);
  clearTimeout(timer);
  timer = setTimeout(message.set, SHOWN_MS, "");
}

export function Toast() {
  return (
    <div className="toast" role="status">
      {useStore(message)}
    </div>
  );
}
