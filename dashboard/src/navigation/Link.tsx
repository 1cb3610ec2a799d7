import type { ComponentProps, MouseEvent } from "react";
import { navigate } from "./location";

/** A link within the dashboard. Clicks that ask for another tab or window are left to the browser. */
export function Link(props: ComponentProps<"a"> & { href: string }) {
  function follow(event: MouseEvent<HTMLAnchorElement>) {
    if (event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    props.onClick?.(event);
    navigate(props.href);
  }
  return <a {...props} onClick={follow} />;
}
