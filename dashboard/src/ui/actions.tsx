// Buttons that change something: at once, or after a dialog.
import { useMutation, useQuery } from "@tanstack/react-query";
import type { LucideIcon } from "lucide-react";
import { useEffect, useId, useRef, useState, type ReactNode, type SyntheticEvent } from "react";
import { createPortal } from "react-dom";
import { post } from "../api/http";
import type { Body } from "../api/json";
import { refresh } from "../api/live";
import { Failure } from "./layout";
import { announce } from "./Toast";

interface ButtonProps {
  label: string;
  icon?: LucideIcon;
  /** Any of "primary", "danger" and "small". */
  look?: string;
}

function Button({ label, icon: Icon, look = "", onClick }: ButtonProps & { onClick(): void }) {
  return (
    <button type="button" className={`button ${look}`} onClick={onClick}>
      {Icon && <Icon />} {label}
    </button>
  );
}

function succeed(message: string) {
  announce(message);
  refresh();
}

/** Posts at once, for what is harmless or can be undone. */
export function PostButton({ url, body, done, ...button }: ButtonProps & { url: string; body?: Body; done: string }) {
  const { mutate, isPending } = useMutation({
    mutationFn: () => post(url, body),
    onSuccess: () => succeed(done),
    onError: (error) => announce(error.message),
  });
  return <Button {...button} onClick={() => isPending || mutate()} />;
}

/** The dialog exists only while it is open, so its dry run is made then. */
export function DialogButton({ dialog, ...button }: ButtonProps & { dialog(close: () => void): ReactNode }) {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <Button {...button} onClick={() => setOpen(true)} />
      {/* A modal dialog would stop being one if a live list moved its row. */}
      {isOpen &&
        createPortal(
          dialog(() => setOpen(false)),
          document.body,
        )}
    </>
  );
}

export interface Closable {
  onClose(): void;
}

interface DialogProps extends Closable {
  title: string;
  confirm: string;
  isDestructive?: boolean;
  /** False while it is not yet known what the action would touch. */
  isReady?: boolean;
  /** Resolves to the words that confirm the action. What it throws is shown in the dialog. */
  act(form: FormData): Promise<string>;
  children: ReactNode;
}

export function ActionDialog({ title, confirm, isDestructive, isReady = true, act, onClose, children }: DialogProps) {
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  const { mutate, isPending, error } = useMutation({
    mutationFn: act,
    onSuccess(message) {
      dialog.current?.close();
      succeed(message);
    },
  });
  useEffect(() => dialog.current?.showModal(), []);

  function submit(event: SyntheticEvent<HTMLFormElement>) {
    event.preventDefault();
    if (isReady && !isPending) mutate(new FormData(event.currentTarget));
  }

  return (
    <dialog ref={dialog} aria-labelledby={titleId} onClose={onClose}>
      <form onSubmit={submit}>
        <div className="dialog-body stack">
          <h2 id={titleId}>{title}</h2>
          {children}
          {error && <Failure error={error} />}
        </div>
        <div className="dialog-foot">
          <Button label="Cancel" onClick={() => dialog.current?.close()} />
          <button className={`button primary ${isDestructive ? "danger" : ""}`} aria-disabled={!isReady || isPending}>
            {confirm}
          </button>
        </div>
      </form>
    </dialog>
  );
}

/** What a request would touch, asked once when its dialog opens. */
export function useDryRun<Answer>(url: string, body: Body) {
  return useQuery({
    queryKey: ["dry run", url, body],
    queryFn: () => post<Answer>(url, { ...body, dryRun: true }),
    gcTime: 0,
    meta: { once: true },
  });
}
