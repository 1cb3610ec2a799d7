import { Download } from "lucide-react";
import { useState } from "react";
import { checkFields } from "../api/search";
import { NAMESPACE, withQuery } from "../navigation/location";
import { ActionDialog, DialogButton, type Closable } from "../ui/actions";
import { Input, Select, textIn } from "../ui/fields";
import { fieldsIn } from "./filter";
import { FilterQuote } from "./FilterQuote";

const FORMATS: Record<string, string> = { csv: "CSV, for a spreadsheet", jsonl: "JSON Lines" };

function ExportDialog({ filter, onClose }: { filter: string } & Closable) {
  const [format, setFormat] = useState("csv");

  // The browser streams the file to disk, but would not say why one was refused.
  async function download(form: FormData) {
    const fields = fieldsIn(textIn(form, "fields"));
    await Promise.all(fields.map(checkFields));
    const query = { q: filter, format, fields: fields.join(","), namespace: NAMESPACE };
    Object.assign(document.createElement("a"), { href: withQuery("/v1/search/export", query), download: "" }).click();
    return "The download has begun";
  }

  return (
    <ActionDialog title="Export all that match" confirm="Download" act={download} onClose={onClose}>
      <FilterQuote filter={filter} />
      <Select
        label="Format"
        value={format}
        options={Object.keys(FORMATS)}
        labelOf={(name) => FORMATS[name]!}
        onChange={setFormat}
      />
      <Input label="Fields" hint="Such as id, key, input.total" name="fields" placeholder="The usual ones" />
    </ActionDialog>
  );
}

export function ExportButton({ filter }: { filter: string }) {
  const dialog = (close: () => void) => <ExportDialog filter={filter} onClose={close} />;
  return <DialogButton needs="viewer" label="Export" icon={Download} dialog={dialog} />;
}
