// Buttons that change something: at once, or after a dialog.
import { useMutation, useQuery } from "@tanstack/react-query";
import type { LucideIcon } from "lucide-react";
import { useEffect, useId, useRef, useState, type ReactNode, type SyntheticEvent } from "react";
import { createPortal } from "react-dom";
import { may } from "../access/caller";
import { post } from "../api/http";
import type { Body } from "../api/json";
import { refresh } from "../api/live";
import { reveal } from "./fields";
import { Failure } from "./layout";
import { announce } from "./Toast";

interface ButtonProps {
  label: string;
  icon?: LucideIcon;
  /** Any of "primary", "danger" and "small"; or "icon", which shows only that. */
  look?: string;
}

interface Guarded {
  /** The least role that sees the button. */
  needs?: Parameters<typeof may>[0];
}

function Button({ label, icon: Icon, look = "", onClick }: ButtonProps & { onClick(): void }) {
  if (look === "icon") {
    return (
      <button type="button" className="icon-button" title={label} onClick={onClick}>
        {Icon && <Icon />}
      </button>
    );
  }
  return (
    <button type="button" className={`button ${look}`} onClick={onClick}>
      {Icon && <Icon />} {label}
    </button>
  );
}

export function succeed(message: string) {
  announce(message);
  refresh();
}

/** Posts at once, for what is harmless or can be undone. */
export function PostButton({
  url,
  body,
  done,
  needs = "operator",
  ...button
}: ButtonProps & Guarded & { url: string; body?: Body; done: string }) {
  const { mutate, isPending } = useMutation({
    mutationFn: () => post(url, body),
    onSuccess: () => succeed(done),
    onError: (error) => announce(error.message),
  });
  return may(needs) && <Button {...button} onClick={() => isPending || mutate()} />;
}

interface DialogButtonProps extends ButtonProps, Guarded {
  /** Hides the button, and leaves an open dialog as it is. */
  isHidden?: boolean;
  dialog(close: () => void): ReactNode;
}

/** The dialog exists only while it is open, so its dry run is made then. */
export function DialogButton({ dialog, isHidden, needs = "operator", ...button }: DialogButtonProps) {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      {!isHidden && may(needs) && <Button {...button} onClick={() => setOpen(true)} />}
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

interface FrameProps extends Closable {
  title: string;
  /** The label of the button that only closes it. */
  dismiss?: string;
}

interface DialogProps extends FrameProps {
  /** The button that submits it. */
  action?: ReactNode;
  onChange?(): void;
  onSubmit?(form: FormData, close: () => void): void;
  children: ReactNode;
}

/** It is open while it exists. A link in it closes it. */
export function Dialog({ title, dismiss = "Cancel", action, onChange, onSubmit, onClose, children }: DialogProps) {
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  const close = () => dialog.current?.close();
  useEffect(() => dialog.current?.showModal(), []);

  function submit(event: SyntheticEvent<HTMLFormElement>) {
    event.preventDefault();
    onSubmit?.(new FormData(event.currentTarget), close);
  }

  return (
    <dialog
      ref={dialog}
      aria-labelledby={titleId}
      onClose={onClose}
      onClick={({ target }) => (target as Element).closest("a") && close()}
    >
      <form onChange={onChange} onSubmit={submit}>
        <div className="dialog-body stack">
          <h2 id={titleId}>{title}</h2>
          {children}
        </div>
        <div className="dialog-foot">
          <Button label={dismiss} onClick={close} />
          {action}
        </div>
      </form>
    </dialog>
  );
}

interface ActionProps extends FrameProps {
  confirm: string;
  isDestructive?: boolean;
  /** False while it is not yet known what the action would touch. */
  isReady?: boolean;
  /** Resolves to the words that confirm the action. What it throws is shown in the dialog. */
  act(form: FormData): Promise<string>;
  /** Whether the children show this error themselves. */
  showsError?(error: Error): boolean;
  children: ReactNode | ((error: Error | null) => ReactNode);
}

export function ActionDialog({
  confirm,
  isDestructive,
  isReady = true,
  act,
  showsError,
  children,
  ...frame
}: ActionProps) {
  const { mutate, isPending, error, reset } = useMutation({
    mutationFn: ({ form }: { form: FormData; close(): void }) => act(form),
    onSuccess(message, { close }) {
      close();
      succeed(message);
    },
  });
  const action = (
    <button className={`button primary ${isDestructive ? "danger" : ""}`} aria-disabled={!isReady || isPending}>
      {confirm}
    </button>
  );
  return (
    <Dialog
      {...frame}
      action={action}
      onChange={() => error && reset()}
      onSubmit={(form, close) => isReady && !isPending && mutate({ form, close })}
    >
      {typeof children === "function" ? children(error) : children}
      {error && !showsError?.(error) && (
        <div ref={reveal}>
          <Failure error={error} />
        </div>
      )}
    </Dialog>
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
