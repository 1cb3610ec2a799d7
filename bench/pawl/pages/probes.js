// These run in the browser, so each stands alone.

/**
 * Sets `shownAt` to the time from the navigation's start to the first painted frame that has all `selectors`, or after
 * `latest` to one that is missing.
 */
export function watchFor({ selectors, latest }) {
  window.shownAt = new Promise((resolve) => {
    function look() {
      const missing = selectors.find((selector) => !document.querySelector(selector));
      if (!missing) setTimeout(() => resolve(performance.now()));
      else if (performance.now() > latest) resolve(missing);
      else requestAnimationFrame(look);
    }
    look();
  });
}

/** Scrolls by a few rows in each frame, with a far jump now and then, and resolves to the frames' lengths in ms. */
export async function scrollFrames(list, frames) {
  const nextFrame = () => new Promise(requestAnimationFrame);
  const lengths = [];
  let last = await nextFrame();
  while (lengths.length < frames) {
    if (lengths.length % 60 === 0) list.scrollTop = (list.scrollHeight * lengths.length) / frames;
    else list.scrollTop += 120;
    const now = await nextFrame();
    lengths.push(now - last);
    last = now;
  }
  return lengths;
}
