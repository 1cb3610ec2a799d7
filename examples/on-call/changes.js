// The workflow's code in the two later releases.
import { acquisition } from "../customer-acquisition/acquisition.mjs";
import { AddToCrm } from "../customer-acquisition/tasks.mjs";

/** A step is inserted in the middle, and it forgets the score. */
export const faulty = {
  ...acquisition,
  async handle() {
    await this.welcome();
    await new AddToCrm(this.lead.email).execute();
    return this.followUp();
  },
};

/** The new step as it was meant. */
export const fixed = {
  ...acquisition,
  async handle() {
    const score = await this.welcome();
    await new AddToCrm(this.lead.email, score).execute();
    return this.followUp();
  },
};
