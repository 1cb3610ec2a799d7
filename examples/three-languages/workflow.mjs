// The workflow that billing.bpmn calls, and the model's own two tasks.
import { Task, Workflow } from "pawl";

const DecodeFrame = Task.remote("DecodeFrame"); // decode.c
const PriceDays = Task.remote("PriceDays"); // tariff.py

// A damaged frame is a business error. Nothing here catches it, so the model's boundary event does.
Workflow("MeterBill", async ({ frames }) => {
  const days = await Promise.all(frames.map((hex) => DecodeFrame(Buffer.from(hex, "hex")).execute()));
  const { kwh, cents, unusual } = await PriceDays(days).execute();
  return { kwh, euros: (cents / 100).toFixed(2), unusual };
});

Task("SendBill", ({ customer, kwh, euros }) => ({ outcome: `${customer} is billed ${euros} EUR for ${kwh} kWh` }));

Task("BookVisit", ({ customer, fault }) => ({ outcome: `${customer} gets a visit. ${fault}` }));
