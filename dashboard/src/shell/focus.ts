/** When live data removes the element that has the focus, `fallback` takes it. Gives the function that ends this. */
export function catchLostFocus(fallback: HTMLElement): () => void {
  let focused: Node | undefined;
  const listening = new AbortController();
  const { signal } = listening;
  document.addEventListener("focusin", ({ target }) => (focused = target as Node), { signal });
  document.addEventListener("pointerdown", () => (focused = undefined), { signal });
  const observer = new MutationObserver(() => {
    const isLost = focused?.isConnected === false && document.activeElement === document.body;
    if (isLost) fallback.focus({ preventScroll: true });
  });
  observer.observe(document.body, { childList: true, subtree: true });
  return () => {
    listening.abort();
    observer.disconnect();
  };
}
