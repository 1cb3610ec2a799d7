import http2 from "node:http2";
import { createEndpointHandler, RestatePromise, workflow } from "@restatedev/restate-sdk";

const step = (ctx, value) => ctx.run("step", () => value + 1);

const chain = workflow({
  name: "chain",
  handlers: {
    async run(ctx, { value, steps }) {
      for (let i = 0; i < steps; i++) value = await step(ctx, value);
      return value;
    },
  },
});

const fanout = workflow({
  name: "fanout",
  handlers: {
    async run(ctx, { value, steps }) {
      const results = await RestatePromise.all(Array.from({ length: steps }, (_, i) => step(ctx, value + i)));
      return results.reduce((a, b) => a + b, 0);
    },
  },
});

const wait = workflow({
  name: "wait",
  handlers: {
    run: async (ctx, { value }) => value + (await ctx.promise("event")),
    signal: (ctx, event) => ctx.promise("event").resolve(event),
  },
  // By default a waiting workflow holds one of 1,000 invoker slots for a minute before it is suspended.
  options: { inactivityTimeout: 0 },
});

http2.createServer(createEndpointHandler({ services: [chain, fanout, wait] })).listen(9080, "127.0.0.1");
