import { caller } from "../access/caller";
import { LoginPage } from "../access/LoginPage";
import { useStore } from "../store";
import { App } from "./App";

/** The key draws everything again once it is known who is looking. */
export function Root() {
  const known = useStore(caller);
  return known === "logged out" ? <LoginPage /> : <App key={typeof known === "string" ? "" : known.id} />;
}
