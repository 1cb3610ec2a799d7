import { QueryClientProvider } from "@tanstack/react-query";
import { StrictMode } from "react";
import { flushSync } from "react-dom";
import { createRoot } from "react-dom/client";
import { identify } from "./access/session";
import { followServer, queryClient } from "./api/live";
import { Root } from "./shell/Root";
import "./styles/index.css";

function show() {
  // The page asks for its data in its first render, so that must not wait for a later task.
  flushSync(() =>
    createRoot(document.getElementById("root")!).render(
      <StrictMode>
        <QueryClientProvider client={queryClient}>
          <Root />
        </QueryClientProvider>
      </StrictMode>,
    ),
  );
  followServer();
}

void identify().then((stays) => stays && show());
