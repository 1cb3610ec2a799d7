// The build puts this in place of the package `domify`, with which bpmn-js makes its frame, buttons and watermark.
// The content security policy forbids turning any other text into markup. No user's text comes here: labels are SVG
// text nodes, badges are given as elements, and the library's breadcrumbs are off.
declare const trustedTypes:
  { createPolicy(name: string, rules: { createHTML(markup: string): string }): typeof rules } | undefined;

const rules = { createHTML: (markup: string) => markup };
const policy = typeof trustedTypes === "undefined" ? rules : trustedTypes.createPolicy("bpmn-js", rules);

export default function domify(markup: string): Element {
  const holder = document.createElement("div");
  holder.innerHTML = policy.createHTML(markup);
  return holder.removeChild(holder.firstElementChild!);
}
