// The order's workers as Pawl's own tasks. Each is named after its topic, gets the variables, and returns new ones.
import { BusinessError, Task } from "pawl";

const CARD_LIMIT = 1000;

Task("reserve-stock", async ({ orderId, item }) => {
  console.log(`${orderId}: reserved a ${item}`);
  return { reservation: `reservation-${orderId}` };
});

Task("release-stock", async ({ orderId, reservation }) => {
  console.log(`${orderId}: released ${reservation}`);
});

Task("take-payment", {
  retry: { attempts: 5, backoff: 10, factor: 1 },
  async handle({ orderId, total, card }) {
    if (card === "unreachable") throw new Error("The bank does not answer");
    if (total > CARD_LIMIT) throw new BusinessError("The card was declined", { code: "card-declined" });
    console.log(`${orderId}: charged ${total}`);
    return { charged: total };
  },
});

Task("refund-payment", async ({ orderId, charged }) => {
  console.log(`${orderId}: refunded ${charged}`);
});
