import js from "@eslint/js";
import { defineConfig, globalIgnores } from "eslint/config";
import globals from "globals";
import typescript from "typescript-eslint";

export default defineConfig(
  globalIgnores(["**/dist/", ".cache/", ".muster/", "bin/"]),
  js.configs.recommended,
  { rules: { eqeqeq: ["error", "smart"] } },
  { files: ["**/*.{ts,mts}"], extends: [typescript.configs.recommended] },
  {
    // Source belongs to a TypeScript project, so its rules can use types.
    files: ["**/src/**/*.ts"],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: import.meta.dirname } },
  },
  {
    // Test scripts run in Node.js, and pass functions to a browser.
    files: ["**/*.{js,mjs}"],
    languageOptions: { globals: { ...globals.node, ...globals.browser } },
  },
);
