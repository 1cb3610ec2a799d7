// Tasks do the real work. These only pretend to, so that the example runs anywhere.
import { BusinessError, Task, taskContext } from "pawl";

const CARD_LIMIT = 1000;

export class CardDeclined extends BusinessError {}
export class Undeliverable extends BusinessError {}

export const ReserveStock = Task("ReserveStock", async (order) => {
  console.log(`${order.id}: reserved ${order.items.join(" and ")}`);
  return { reservation: `reservation-${order.id}` };
});

export const ReleaseStock = Task("ReleaseStock", async (order, { reservation }) => {
  console.log(`${order.id}: released ${reservation}`);
});

export const Charge = Task("Charge", {
  // Any error but a BusinessError is retried, and becomes an incident when the attempts run out.
  retry: { attempts: 5, backoff: 1, cap: 60 },
  timeout: 30,
  async handle(order) {
    if (order.total > CARD_LIMIT) throw new CardDeclined("The card was declined", { data: { limit: CARD_LIMIT } });
    console.log(`${order.id}: charged ${order.total}`);
    // A payment service that is given this key charges once, even if the task runs twice.
    return { payment: taskContext().idempotencyKey, amount: order.total };
  },
});

export const Refund = Task("Refund", async (order, { amount }) => {
  console.log(`${order.id}: refunded ${amount}`);
});

export const BookCarrier = Task("BookCarrier", async (order) => {
  if (order.country === "AQ") throw new Undeliverable("No carrier goes there");
  console.log(`${order.id}: booked a carrier`);
});
