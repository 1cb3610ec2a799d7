import type { ReactNode } from "react";
import type { ModelPlace } from "../../api/types";
import { withoutBody } from "../../diagram/model";
import { Link } from "../../navigation/Link";
import { hrefWith } from "../../navigation/location";

const showDiagram = () => document.querySelector(".diagram")?.scrollIntoView({ block: "center" });

/** Chooses a step's element, on the diagram of the process that it is in. */
export function ElementLink({ place: { element, called }, children }: { place: ModelPlace; children: ReactNode }) {
  return (
    <Link href={hrefWith({ process: called, element: withoutBody(element!), cursor: null })} onClick={showDiagram}>
      {children}
    </Link>
  );
}
