// Each task prints one line, "EMAIL: what it did", each time that it runs.
import { Task } from "pawl";

export const SendEmail = Task("SendEmail", {
  retry: 10,
  async handle(email, template) {
    console.log(`${email}: sent the ${template} email`);
  },
});

export const ScoreLead = Task("ScoreLead", async (lead) => {
  const score = lead.employees >= 100 ? "high" : "low";
  console.log(`${lead.email}: scored ${score}`);
  return score;
});

export const NotifySales = Task("NotifySales", async (email) => {
  console.log(`${email}: told sales`);
});

export const AddToCrm = Task("AddToCrm", async (email, score = "unknown") => {
  console.log(`${email}: added to the CRM with score ${score}`);
});
