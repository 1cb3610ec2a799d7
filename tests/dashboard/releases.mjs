// Boot file: the release of Signup that RELEASE names.
import { Task, Version, Wait, Workflow } from "pawl";

const task = (name) =>
  Task(name, {
    init(email) {
      this.email = email;
    },
    async handle() {},
  });
const [SendWelcomeEmail, AddToCrm] = [task("SendWelcomeEmail"), task("AddToCrm")];

const signup = (first) => async () => {
  await first().execute();
  await new Wait("Go").execute();
};
const welcome = signup(() => new SendWelcomeEmail("ada.lovelace@example.com"));
const crm = signup(() => new AddToCrm("ada.lovelace@example.com"));
const delay = signup(() => new Wait("Confirmed").days(3));
const versions = (a, b) => Version("Signup", [Workflow("Signup_a", a), Workflow("Signup_b", b)]);

const releases = {
  plain: () => Workflow("Signup", crm),
  versioned: () => versions(delay, welcome),
  edited: () => versions(welcome, delay),
};
releases[process.env.RELEASE]();
