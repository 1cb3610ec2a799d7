import { Table2, Workflow } from "lucide-react";
import type { DeployedDefinition, ModelProblem } from "../api/types";
import { Link } from "../navigation/Link";
import { workflowHref } from "../navigation/location";

export function Definitions({ items }: { items: DeployedDefinition[] }) {
  return (
    <ul className="definitions">
      {items
        .filter(({ kind }) => kind !== "requirements")
        .map(({ id, kind, key, name, version }) => (
          <li key={id}>
            {kind === "process" ? <Workflow /> : <Table2 />}
            <span>
              {kind === "process" ? (
                <Link className="name" href={workflowHref(key, id)}>
                  {name || key}
                </Link>
              ) : (
                <span className="name">{name || key}</span>
              )}{" "}
              <span className="muted">
                {kind}
                {name && name !== key && ` ${key}`}, version {version}
              </span>
            </span>
          </li>
        ))}
    </ul>
  );
}

export function Problems({ label, tone, items }: { label: string; tone: "danger" | "warning"; items: ModelProblem[] }) {
  return (
    <ul className={`problems tone-${tone}`} aria-label={label}>
      {items.map(({ file, line, element, message }, index) => (
        <li key={index}>
          <span className="mono">
            {file}
            {line && `, line ${line}`}
            {element && `, ${element}`}
          </span>
          <p>{message}</p>
        </li>
      ))}
    </ul>
  );
}
