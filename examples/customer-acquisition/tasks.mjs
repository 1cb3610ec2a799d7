import { Task } from "pawl";

export const SendEmail = Task("SendEmail", {
  retry: 10,
  async handle(email, template) {
    console.log(`${email}: sent the ${template} email`);
  },
});

export const ScoreLead = Task("ScoreLead", async (lead) => (lead.employees >= 100 ? "high" : "low"));

export const NotifySales = Task("NotifySales", async (email) => {
  console.log(`${email}: told sales`);
});
