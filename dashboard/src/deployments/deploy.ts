// Deploys files, from wherever they were dropped or chosen.
import { Problem, send } from "../api/http";
import { refresh } from "../api/live";
import type { Deployed, ModelProblem } from "../api/types";
import { createStore } from "../store";

export interface Attempt {
  files: string[];
  /** Neither of these is set while the server works. */
  deployed?: Deployed;
  error?: Error;
  problems?: ModelProblem[];
}

/** The latest one, while it is shown. */
export const attempt = createStore<Attempt | undefined>(undefined);

const MODEL = /\.(bpmn|bpmn20\.xml|dmn|dmn11\.xml)$/i;

async function upload(files: File[]): Promise<Deployed> {
  // Others may go along, such as scripts. Alone they would make an empty deployment.
  if (!files.some(({ name }) => MODEL.test(name))) throw new Error("None of these is a .bpmn or .dmn file.");
  const form = new FormData();
  for (const file of files) {
    const bytes = await file.arrayBuffer().catch(() => {
      throw new Error(`${file.name} cannot be read. If it is a folder, drop the files in it.`);
    });
    form.append("file", new Blob([bytes]), file.name);
  }
  return send("POST", "/v1/deployments", form);
}

export async function deploy(chosen: File[]) {
  if (chosen.length === 0) return;
  const files = chosen.map(({ name }) => name);
  attempt.set({ files });
  try {
    attempt.set({ files, deployed: await upload(chosen) });
    refresh();
  } catch (error) {
    const problems = error instanceof Problem ? (error.body.problems as ModelProblem[] | undefined) : undefined;
    attempt.set({ files, error: error as Error, problems });
  }
}
