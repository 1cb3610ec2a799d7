/** What each kind of incident means, and what to do about it. */
export const KINDS = new Map([
  ["ModifiedDecider", "The workflow's code was changed while instances were in the middle of it."],
  ["WorkflowError", "The workflow's own code failed. Release a fix, then retry: no finished step runs again."],
  ["TaskFailed", "The task failed on its last attempt. Fix the cause or its input and retry, or skip it."],
  ["TaskTimedOut", "The task's last attempt ran past its time limit. A retry runs it again."],
  ["TaskLost", "The task was cut off, and may have done its work. Check that first, then retry it or skip it."],
  ["ChildRefused", "A child could not start, because its key is in use. Retry once that instance has finished."],
  [
    "ProcessError",
    "An expression, script or decision in the model failed, and the instance went back to where it last waited. Correct its variables or migrate it to a fixed version, then retry.",
  ],
  [
    "UncaughtError",
    "Nothing in the model catches this BPMN error. Migrate to a version that does and retry, or move the instance on from its diagram.",
  ],
  [
    "EndlessLoop",
    "The model kept looping without ever waiting. Correct the variables that should end the loop and retry, or move the instance on from its diagram.",
  ],
  [
    "Deadlock",
    "A join waits for a token that can no longer come, so a retry changes nothing. On the instance's diagram, start before the element that should come next and cancel the join.",
  ],
  [
    "DamagedRecord",
    "The store cannot read the record that the message names, and all else goes on. No retry mends it. Restore a backup with pawl restore, or give the record up with pawl discard and its id. Then Check again ends this error.",
  ],
]);

/** A retry of this kind runs nothing. It ends the incident, and raises another if the record is still damaged. */
export const isDamage = (kind: string | undefined) => kind === "DamagedRecord";

export const retryWords = (kind: string | undefined) =>
  isDamage(kind)
    ? { label: "Check again", done: "Checking. If the record is still damaged, it gets a new error" }
    : { label: "Retry", done: "Retried" };
