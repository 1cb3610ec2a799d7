import { defineConfig } from "vite";

const SERVER = { target: "http://127.0.0.1:7295" };

export default defineConfig({
  resolve: { alias: { domify: "/src/diagram/library/domify.ts" } },
  build: {
    // The Content-Security-Policy allows no data: address.
    assetsInlineLimit: 0,
    modulePreload: false,
    // Libraries mark modules with "use client", which means nothing without server rendering.
    rolldownOptions: { checks: { moduleLevelDirective: false } },
  },
  // For `npm run dev`. The proxy keeps the Host header, so the server takes the page's Origin for its own.
  server: { proxy: { "/v1": SERVER, "/engine-rest": SERVER } },
});
