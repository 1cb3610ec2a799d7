import { Parallel, Wait } from "pawl";
import { NotifySales, ScoreLead, SendEmail } from "./tasks.mjs";

const FOLLOW_UPS = ["tips", "discount"];

/** Welcomes a lead and follows up until they subscribe, opt out or lose interest. */
export const acquisition = {
  init(lead) {
    this.lead = lead;
    this.visits = 0;
  },

  id() {
    return this.lead.email;
  },

  async handle() {
    await this.welcome();
    return this.followUp();
  },

  onEvent(name) {
    if (name === "Visited") this.visits++;
  },

  async welcome() {
    const { email } = this.lead;
    const [, score] = await new Parallel(new SendEmail(email, "welcome"), new ScoreLead(this.lead)).execute();
    if (score === "high") await new NotifySales(email).execute();
    return score;
  },

  async followUp() {
    const { email, secondsBetweenEmails = 3 * 86_400 } = this.lead;
    for (const template of FOLLOW_UPS) {
      const event = await new Wait(["Subscribed", "OptedOut"]).seconds(secondsBetweenEmails).execute();
      if (event?.name === "OptedOut") return { outcome: "opted out", visits: this.visits };
      if (event?.name === "Subscribed") {
        await new SendEmail(email, "thank-you").execute();
        return { outcome: "subscribed", plan: event.data.plan, visits: this.visits };
      }
      await new SendEmail(email, template).execute();
    }
    return { outcome: "no answer", visits: this.visits };
  },
};
