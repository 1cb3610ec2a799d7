import { Pause, Play } from "lucide-react";
import { useState } from "react";
import { post } from "../../api/http";
import type { Workflow } from "../../api/types";
import { count } from "../../format";
import { ActionDialog, DialogButton, useDryRun, type Closable } from "../../ui/actions";
import { Loaded } from "../../ui/layout";

const PAUSE = {
  verb: "Pause",
  url: "/v1/workflows/pause",
  icon: Pause,
  effect: "They start no more steps, and neither do new ones. Running tasks finish, and events are kept.",
};
const RESUME = {
  verb: "Resume",
  url: "/v1/workflows/resume",
  icon: Play,
  effect: "They go on from where they stopped. One that was paused by itself stays paused.",
};

function PauseDialog({ workflow, onClose }: { workflow: Workflow } & Closable) {
  // The dialog keeps its meaning, even if someone else pauses the workflow meanwhile.
  const [{ verb, url, effect }] = useState(workflow.paused ? RESUME : PAUSE);
  const dryRun = useDryRun<{ matched: number }>(url, { workflow: workflow.name });
  const act = () => post(url, { workflow: workflow.name }).then(() => `${verb}d ${workflow.name}`);
  return (
    <ActionDialog
      title={`${verb} ${workflow.name}?`}
      confirm={verb}
      isReady={!!dryRun.data}
      act={act}
      onClose={onClose}
    >
      <Loaded query={dryRun}>
        {({ matched }) => (
          <p>
            This touches <strong>{count(matched, "open instance")}</strong>. {effect}
          </p>
        )}
      </Loaded>
    </ActionDialog>
  );
}

export function PauseWorkflowButton({ workflow }: { workflow: Workflow }) {
  const { verb, icon } = workflow.paused ? RESUME : PAUSE;
  const dialog = (close: () => void) => <PauseDialog workflow={workflow} onClose={close} />;
  return <DialogButton label={`${verb} workflow`} icon={icon} dialog={dialog} />;
}
