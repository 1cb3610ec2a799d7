import type { Cause } from "../api/types";
import { Code } from "../ui/Code";
import { KINDS } from "./kinds";
import { ModifiedDecider, type Subject } from "./ModifiedDecider";

/** What went wrong in one instance, what that means, and the stack. */
export function CauseDetails({ cause, subject }: { cause: Cause; subject: Subject }) {
  const { kind, message, stack } = cause;
  if (kind === "ModifiedDecider") {
    return (
      <>
        <ModifiedDecider subject={subject} cause={cause} />
        <details>
          <summary>Message and stack</summary>
          <Code label="Stack" text={stack?.includes(message) ? stack : `${message}\n${stack ?? ""}`} />
        </details>
      </>
    );
  }
  return (
    <>
      <p className="message">{message}</p>
      <p className="muted">{KINDS.get(kind)}</p>
      {stack && <Code label="Stack" text={stack} />}
    </>
  );
}
