import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import reactHooks from "eslint-plugin-react-hooks";
import globals from "globals";
import typescript from "typescript-eslint";

const unused = ["error", { argsIgnorePattern: "^_", ignoreRestSiblings: true }];

export default defineConfig(
  { ignores: ["build/", "**/dist/"] },
  js.configs.recommended,
  {
    languageOptions: { globals: globals.node },
    rules: { eqeqeq: ["error", "smart"], "no-unused-vars": unused, "no-var": "error", "prefer-const": "error" },
  },
  {
    files: ["**/*.{ts,tsx,mts,cts}"],
    extends: [typescript.configs.recommended],
    rules: { "@typescript-eslint/no-unused-vars": unused },
  },
  {
    files: ["dashboard/src/**"],
    plugins: { "react-hooks": reactHooks },
    rules: { "react-hooks/rules-of-hooks": "error", "react-hooks/exhaustive-deps": "error" },
  },
  // These run in Duktape.
  {
    files: ["src/bpmn/**"],
    languageOptions: { ecmaVersion: 5, sourceType: "script", globals: { Proxy: "readonly" } },
    rules: { "no-var": "off" },
  },
  // These hand functions to the browser.
  { files: ["tests/dashboard/**", "bench/pawl/pages/**"], languageOptions: { globals: globals.browser } },
);
