import "./support.mjs";
import "../../examples/order/order.test.mjs";
