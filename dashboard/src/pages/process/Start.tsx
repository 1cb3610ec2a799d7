import { Play } from "lucide-react";
import { useState } from "react";
import { definitionUrl, useRestOnce, versionLabel, type Definition, type FormField } from "../../api/camunda";
import { post } from "../../api/http";
import { instanceHref, navigate } from "../../navigation/location";
import { ActionDialog, DialogButton, type Closable } from "../../ui/actions";
import { Input, textIn } from "../../ui/fields";
import { Failure } from "../../ui/layout";
import { faultIn, fieldsIn, FormFields } from "../../variables/FormFields";
import { VariableInputs, variablesIn } from "../../variables/VariableInputs";

function StartDialog(props: { definition: Definition } & Closable) {
  // A deployment may change the page's version while the dialog is open.
  const [definition] = useState(props.definition);
  const query = useRestOnce<FormField[]>(definitionUrl(definition.id, "form-fields"));
  const fields = query.data ?? [];

  async function start(form: FormData) {
    const variables = { ...variablesIn(form), ...fieldsIn(form, fields) };
    const businessKey = textIn(form, "key") || undefined;
    const { id } = await post<{ id: string }>(definitionUrl(definition.id, "submit-form"), { businessKey, variables });
    navigate(instanceHref(id));
    return "Started";
  }

  return (
    <ActionDialog
      title={`Start ${definition.name || definition.key}`}
      confirm="Start"
      isReady={!query.isPending}
      act={start}
      showsError={(error) => !!faultIn(fields, error)}
      onClose={props.onClose}
    >
      {(error) => (
        <>
          <p className="muted">{versionLabel(definition)}</p>
          {!fields.some(({ isBusinessKey }) => isBusinessKey) && (
            <Input
              label="Business key"
              hint="Messages find the instance by it, and so can you."
              name="key"
              placeholder="None"
            />
          )}
          {query.error && <Failure error={query.error} />}
          <FormFields fields={fields} error={error} />
          <VariableInputs />
        </>
      )}
    </ActionDialog>
  );
}

export function StartButton({ definition }: { definition: Definition }) {
  const dialog = (close: () => void) => <StartDialog definition={definition} onClose={close} />;
  return <DialogButton needs="client" label="Start instance" icon={Play} look="primary" dialog={dialog} />;
}
