// Starting and cancelling the elements of a BPMN instance.
import { CircleStop, CornerDownRight } from "lucide-react";
import { restUrl } from "../../api/camunda";
import { post } from "../../api/http";
import { BODY, isWithin, type Mark, type Model, type ModelElement } from "../../diagram/model";
import { count } from "../../format";
import { ActionDialog, DialogButton, type Closable } from "../../ui/actions";
import { Checkbox } from "../../ui/fields";
import { VariableInputs, variablesIn } from "../../variables/VariableInputs";

interface Props {
  /** The process instance's id. */
  id: string;
  model: Model;
  marks: Map<string, Mark>;
  element: ModelElement;
}

const whole = ({ id, isMultiInstance }: ModelElement) => (isMultiInstance ? id + BODY : id);
const modify = (id: string, instructions: object[]) =>
  post(restUrl("process-instance", id, "modification"), { instructions });

/** The active elements that have no active one inside them. */
function innermostActive({ model, marks }: Props): ModelElement[] {
  const active = [...model.elements.values()].filter(({ id }) => marks.get(id)?.active);
  const outer = new Set(active.map(({ parent }) => parent));
  return active.filter((element) => !outer.has(element));
}

function StartDialog(props: Props & Closable) {
  const { id, model, element, onClose } = props;
  const others = innermostActive(props).filter((other) => !isWithin(other, element));

  async function start(form: FormData) {
    const cancelled = form.getAll("cancel").map((other) => model.elements.get(other as string)!);
    await modify(id, [
      { type: "startBeforeActivity", activityId: whole(element), variables: variablesIn(form) },
      ...cancelled.map((other) => ({
        type: "cancel",
        activityId: whole(other),
        cancelCurrentActiveActivityInstances: true,
      })),
    ]);
    return `Started ${element.name}`;
  }

  return (
    <ActionDialog title={`Start before ${element.name}?`} confirm="Start" act={start} onClose={onClose}>
      <p>A new token starts there, and runs until it has to wait. If anything fails on the way, nothing changes.</p>
      {others.length > 0 && (
        <fieldset className="stack">
          <legend>To move the instance, also cancel</legend>
          {others.map((other) => (
            <Checkbox key={other.id} name="cancel" value={other.id}>
              {other.name}
            </Checkbox>
          ))}
        </fieldset>
      )}
      <VariableInputs />
    </ActionDialog>
  );
}

function CancelDialog(props: Props & Closable) {
  const { id, marks, element, onClose } = props;
  const isLast = innermostActive(props).every((other) => isWithin(other, element));
  const cancel = () =>
    modify(id, [{ type: "cancel", activityId: whole(element) }]).then(() => `Cancelled ${element.name}`);
  return (
    <ActionDialog
      title={`Cancel ${element.name}?`}
      confirm={isLast ? "End the instance" : "Cancel it"}
      dismiss="Keep it"
      isDestructive
      act={cancel}
      onClose={onClose}
    >
      <p>
        This removes <strong>{count(marks.get(element.id)?.active ?? 0, "token")}</strong> there, with their tasks,
        timers and called processes. Nothing after it runs, and what it has done is not undone.
      </p>
      {isLast && (
        <p>
          <strong>Nothing else is active, so this process instance ends for good.</strong> To move it instead, choose
          where it should go on and start there.
        </p>
      )}
    </ActionDialog>
  );
}

export function ModifyButtons(props: Props) {
  return (
    <>
      <DialogButton
        label="Start before"
        icon={CornerDownRight}
        look="small"
        dialog={(close) => <StartDialog {...props} onClose={close} />}
      />
      {!!props.marks.get(props.element.id)?.active && (
        <DialogButton
          label="Cancel here"
          icon={CircleStop}
          look="small danger"
          dialog={(close) => <CancelDialog {...props} onClose={close} />}
        />
      )}
    </>
  );
}
