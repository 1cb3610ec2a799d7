// Who is looking. The server decides what is allowed, and this only spares people buttons that would be refused.
import { createStore } from "../store";

export const ROLES = ["viewer", "client", "agent", "operator", "admin"] as const;
export type Role = (typeof ROLES)[number];

export interface Token {
  id: string;
  name: string | null;
  role: Role;
  /** Null for all. */
  namespaces: string[] | null;
  created: string;
  expires: string | null;
}

/** "unknown" while the server does not tell, and "open" if it needs no token. */
export const caller = createStore<Token | "open" | "unknown" | "logged out">("unknown");

export function ownToken(): Token | undefined {
  const known = caller.get();
  return typeof known === "string" ? undefined : known;
}

/** The page has nothing that only an agent may do, so for it the roles form one ladder. */
export function may(role: Exclude<Role, "agent">): boolean {
  return ROLES.indexOf(ownToken()?.role ?? "admin") >= ROLES.indexOf(role);
}

export const seesAllNamespaces = () => !ownToken()?.namespaces;
