// The workflows and tasks of the cases. The programs of the other languages define the same.
import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { BusinessError, CancelledError, continueAsNew, Errors, Task, taskContext } from "pawl";
import { onQuery, onUpdate, Version, Wait, Workflow, workflowContext } from "pawl";

const isNewRelease = "RELEASE" in process.env;

// ---- Tasks ----

const note = (words) => console.log(`${taskContext().idempotencyKey} ${words}`);

/** A task that prints each of its runs. */
function task(name, handle, options) {
  return Task(name, {
    ...options,
    handle(input) {
      note(name);
      return handle(input);
    },
  });
}

/** Returns once the runner has made a file. Unless it is stubborn, an abort makes it throw. */
async function hold(manner) {
  const { idempotencyKey, signal } = taskContext();
  while (!signal.aborted && !existsSync(idempotencyKey)) await sleep(10);
  if (!signal.aborted) return "released";
  note("aborted");
  if (manner === "stubborn") return "done anyway";
  throw signal.reason;
}

function flaky(goodAttempt) {
  const { attempt } = taskContext();
  if (attempt < goodAttempt) throw new Error(`Attempt ${attempt} went wrong`);
  return attempt;
}

const Double = task("Double", (n) => n * 2);
const Echo = task("Echo", (value) => value);
const Hold = task("Hold", hold);
task("HoldBriefly", hold, { timeout: 0.05 });
task("HoldOnce", hold, { atMostOnce: true });
task("Flaky", flaky, { retry: { attempts: 3, backoff: 0.01 } });
task("Decline", (limit) => Promise.reject(new BusinessError("Declined", { code: "limit", data: { limit } })), {
  retry: 3,
});
task("Advance", ({ count, bytes, time, nothing }) => ({
  count: count + 1n,
  bytes: Buffer.from(bytes).reverse(),
  time: new Date(time.getTime() + 1000),
  nothing: nothing === null,
}));
task("Sign-node", (names) => [...names, "node task"]);

/** The runner serves this one over HTTP, and so sets the order of outcomes. */
const gate = (label) => Task.remote("Gate")(label).execute();
const jobFor = ({ task, workflow, input }) => (task ? Task.remote(task) : Workflow.remote(workflow))(input);

// ---- Steps ----

Workflow("Chain", async (length) => {
  let n = 1;
  for (let step = 0; step < length; step++) n = await Double(n).execute();
  return n;
});

Workflow("Sandwich", async () => {
  const first = await Double(1).execute();
  const second = await gate("middle");
  return [first, second, await Double(second).execute()];
});

Workflow("Call", (call) => jobFor(call).execute());

Workflow("Try", async (call) => {
  try {
    return { gave: await jobFor(call).execute() };
  } catch (error) {
    await gate("caught");
    if (error instanceof Errors.KilledError) return "killed";
    if (error instanceof CancelledError) return { cancelled: error.reason };
    return { message: error.message, code: error.code, data: error.data };
  }
});

Workflow("Dispatch", async () => {
  await Double(4).dispatch();
  await Workflow("Chain")(1).dispatch();
  return "dispatched";
});

Workflow("Relay", (value) => Echo(value).execute());

Workflow("Tour-node", async ({ tasks, children, names }) => {
  names = [...names, "node workflow"];
  for (const name of tasks) names = await Task.remote(name)(names).execute();
  for (const name of children) names = await Workflow.remote(name)({ tasks, children: [], names }).execute();
  return names;
});

// ---- Races ----

Workflow("All", (labels) => Promise.all(labels.map(gate)));

Workflow("Branches", (labels) => Promise.all(labels.map(async (label) => Double(await gate(label)).execute())));

Workflow("Race", async (labels) => {
  const winner = await Promise.race(labels.map(gate));
  await gate("after");
  return winner;
});

Workflow("EventOrTask", async () => {
  const winner = await Promise.race([Wait("Go").execute(), gate("work")]);
  await gate("after");
  return [winner.data ?? winner, (await Wait("Go").execute()).data];
});

Workflow("TaskOrTimer", async () => {
  const winner = await Promise.race([gate("work"), Wait().hours(1).execute()]);
  await gate("after");
  return winner ?? "late";
});

// ---- Events and time ----

Workflow("Collect", async ({ names, count }) => {
  await gate("open");
  const events = [];
  while (events.length < count) events.push(await Wait(names).execute());
  return events;
});

Workflow("Deadline", async (seconds) => {
  const event = await Wait("Go").seconds(seconds).execute();
  await gate("after");
  return event ? event.data : "late";
});

Workflow("Sleep", async (seconds) => {
  await Wait().seconds(seconds).execute();
  return Double(1).execute();
});

Workflow("Calendar", async () => {
  await Wait().timestamp(4102444800).execute();
  return "woke";
});

Workflow("Steer", async ({ action, workflow, key }) => {
  const other = Workflow.remote(workflow).whereId(key);
  await (action === "send"
    ? other.send("Go", "from afar")
    : action === "cancel"
      ? other.cancel("steered")
      : other.kill());
  return gate("after");
});

Workflow("Clock", async () => {
  const times = [Date.now()];
  for (const label of ["tick", "tock"]) {
    await gate(label);
    times.push(Date.now());
  }
  return times;
});

const draw = () => [Math.random(), crypto.randomUUID()];
Workflow("Draw", async () => draw());

Workflow("Dice", async () => {
  const [number, uuid] = draw();
  const stored = await Echo([number, uuid]).execute();
  const others = [await Workflow("Draw")().execute(), draw()];
  await gate("pause");
  return {
    stable: stored[0] === number && stored[1] === uuid,
    fresh: others.every((other) => other[0] !== number && other[1] !== uuid),
    wellFormed: number >= 0 && number < 1 && uuid.length === 36 && uuid[14] === "4",
  };
});

Workflow("Identity", async () => workflowContext().key);

Workflow("Till", async () => {
  let total = 0;
  let isClosed = false;
  onQuery("total", () => total);
  onUpdate("add", {
    check(amount) {
      if (amount < 0) throw new Error("Negative");
    },
    handle: (amount) => (total += amount),
  });
  onUpdate("close", () => (isClosed = true));
  await Wait()
    .until(() => isClosed)
    .execute();
  await gate("after");
  return total;
});

// ---- Endings ----

Workflow("Saga", async ({ manner, recovers }) => {
  const done = [];
  try {
    done.push(await (manner ? Hold(manner) : Echo("booked")).execute());
    await Wait("Go").execute();
    return done;
  } catch (error) {
    await Echo(done).execute();
    await gate("undo");
    if (recovers) return { recovered: error.reason };
    throw error;
  }
});

Workflow("Guarded", async () => {
  try {
    return await Hold("stubborn").execute();
  } finally {
    await Echo("unlock").execute();
  }
});

Workflow("Account", async ({ balance, runs }) => {
  balance += (await Wait("Deposit").execute()).data;
  return runs > 1 ? continueAsNew({ balance, runs: runs - 1 }) : balance;
});

// ---- Releases ----

Workflow("Buggy", async () => {
  const n = await Double(1).execute();
  if (!isNewRelease) throw new Error("A bug in the workflow");
  return Double(n).execute();
});

Workflow("Edited", async (edit) => {
  if (!isNewRelease) edit = "none";
  const first = (edit === "task" ? Echo : Double)(edit === "input" ? 5 : 1).execute();
  await (edit === "more" ? Promise.all([first, Echo(0).execute()]) : first);
  if (edit === "fewer") return "early";
  await (edit === "kind" ? Wait("Go").execute() : gate("middle"));
  return edit === "future" ? Echo("new end").execute() : "old end";
});

/** The versions of one workflow differ in the input of their first step. */
const release = (name, n) =>
  Workflow(name, async () => {
    await Double(n).execute();
    await gate("middle");
    return n;
  });
const versions = (name, numbers) =>
  Version(
    name,
    numbers.map((n) => release(`${name}_v${n}`, n)),
  );

versions("Pinned", isNewRelease ? [1, 2] : [1]);
if (isNewRelease) {
  versions("Adopted", [0, 1, 2]);
  versions("Orphaned", [2, 3]);
} else {
  release("Adopted", 1);
  release("Orphaned", 1);
}
