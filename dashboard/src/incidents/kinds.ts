/** What each kind of incident means, and what to do about it. */
export const KINDS = new Map([
  ["ModifiedDecider", "The workflow's code was changed while instances were in the middle of it."],
  ["WorkflowError", "The workflow's own code threw. Release a fix, then retry: no finished step runs again."],
  ["TaskFailed", "The task threw on its last attempt. Fix the cause and retry, correct its input, or skip it."],
  ["TaskTimedOut", "The task's last attempt ran past its time limit. A retry runs it again."],
  ["TaskLost", "The task was cut off, and may have done its work. Check that first, then retry it or skip it."],
  ["ChildRefused", "A child could not start, because its key is in use. Retry once that instance has finished."],
]);
