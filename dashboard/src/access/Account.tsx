import { LogOut } from "lucide-react";
import { announce } from "../ui/Toast";
import { ownToken } from "./caller";
import { logOut } from "./session";

export function Account() {
  const token = ownToken();
  if (!token) return null;
  const leave = () => logOut().catch((error: Error) => announce(error.message));
  return (
    <div className="account">
      <span>
        <span className="one-line">{token.name ?? token.id}</span>
        <small>{token.role}</small>
      </span>
      <button type="button" className="icon-button" title="Log out" onClick={leave}>
        <LogOut />
      </button>
    </div>
  );
}
