import { QueryClientProvider } from "@tanstack/react-query";
import { StrictMode } from "react";
import { flushSync } from "react-dom";
import { createRoot } from "react-dom/client";
import { followServer, queryClient } from "./api/live";
import { App } from "./shell/App";
import "./styles/index.css";

// The page asks for its data in its first render, so that must not wait for a later task.
flushSync(() =>
  createRoot(document.getElementById("root")!).render(
    <StrictMode>
      <QueryClientProvider client={queryClient}>
        <App />
      </QueryClientProvider>
    </StrictMode>,
  ),
);
followServer();
