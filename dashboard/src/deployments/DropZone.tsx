import { Upload } from "lucide-react";
import { useEffect, useRef, useState } from "react";
import { may } from "../access/caller";
import { NAMESPACE } from "../navigation/location";
import { useStore } from "../store";
import { attempt, deploy } from "./deploy";
import { Outcome } from "./Outcome";

/** The whole page takes files. */
export function DropZone() {
  const [isOver, setOver] = useState(false);
  const latest = useStore(attempt);
  useEffect(() => {
    const listening = new AbortController();
    const listen = (type: "dragenter" | "dragover" | "dragleave" | "drop", react: (event: DragEvent) => void) =>
      addEventListener(
        type,
        (event) => {
          if (!event.dataTransfer?.types.includes("Files")) return;
          event.preventDefault();
          react(event);
        },
        { signal: listening.signal },
      );
    listen("dragenter", () => setOver(true));
    listen("dragover", () => setOver(true));
    listen("dragleave", ({ relatedTarget }) => setOver(relatedTarget !== null));
    listen("drop", ({ dataTransfer }) => {
      setOver(false);
      void deploy([...dataTransfer!.files]);
    });
    return () => listening.abort();
  }, []);
  return (
    <>
      {isOver && (
        <div className="drop-zone">
          <Upload />
          <strong>Drop to deploy</strong>
          <span>.bpmn and .dmn files become new versions in the namespace {NAMESPACE}</span>
        </div>
      )}
      {latest && <Outcome attempt={latest} onClose={() => attempt.set(undefined)} />}
    </>
  );
}

export function DeployButton({ look = "" }: { look?: string }) {
  const picker = useRef<HTMLInputElement>(null);
  if (!may("operator")) return null;
  return (
    <>
      <button className={`button ${look}`} onClick={() => picker.current!.click()}>
        <Upload /> Deploy files
      </button>
      <input
        ref={picker}
        type="file"
        multiple
        hidden
        onChange={({ target }) => {
          void deploy([...target.files!]);
          target.value = "";
        }}
      />
    </>
  );
}
