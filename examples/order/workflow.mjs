import { BusinessError, log, Wait, Workflow } from "pawl";
import { BookCarrier, Charge, Refund, ReleaseStock, ReserveStock } from "./tasks.mjs";

/** Reserves, charges and ships. When a step is refused, the earlier ones are undone, last first. */
export const Order = Workflow("Order", async (order) => {
  const compensations = [];
  try {
    const stock = await new ReserveStock(order).execute();
    compensations.push(new ReleaseStock(order, stock));

    const receipt = await new Charge(order).execute();
    compensations.push(new Refund(order, receipt));

    await new BookCarrier(order).execute();
    const event = await new Wait(["Shipped", "Cancelled"]).days(3).execute();
    if (event === null) throw new BusinessError("It was not shipped within three days");
    if (event.name === "Cancelled") throw new BusinessError("The customer cancelled");
    return { status: "shipped", carrier: event.data.carrier, charged: receipt.amount };
  } catch (error) {
    if (!(error instanceof BusinessError)) throw error;
    log(`${order.id}: ${error.message}`);
    for (const compensation of compensations.reverse()) await compensation.execute();
    return { status: "cancelled", reason: error.message };
  }
});
