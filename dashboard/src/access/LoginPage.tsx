import { useMutation } from "@tanstack/react-query";
import { ShieldAlert } from "lucide-react";
import type { SyntheticEvent } from "react";
import logo from "../shell/logo.svg";
import { Input, textIn } from "../ui/fields";
import { Notice, PageHeader } from "../ui/layout";
import { logIn } from "./session";

export function LoginPage() {
  const { mutate, isPending, error, reset } = useMutation({ mutationFn: logIn, gcTime: 0 });
  function submit(event: SyntheticEvent<HTMLFormElement>) {
    event.preventDefault();
    if (!isPending) mutate(textIn(new FormData(event.currentTarget), "token").trim());
  }
  return (
    <main className="login">
      <form className="card card-body stack" onSubmit={submit} onChange={() => error && reset()}>
        <span className="brand">
          <img src={logo} alt="" /> Pawl
        </span>
        <PageHeader title="Log in" />
        {!isSecureContext && (
          <Notice tone="warning" icon={ShieldAlert}>
            This page has no TLS, so the token and all that you see travel in the clear.
          </Notice>
        )}
        <Input
          label="Token"
          name="token"
          type="password"
          autoComplete="current-password"
          placeholder="pawl_…"
          required
          autoFocus
          hint="An admin makes one on the Tokens page, or with: pawl token create"
          fault={error?.message}
        />
        <button className="button primary" aria-disabled={isPending}>
          Log in
        </button>
      </form>
    </main>
  );
}
