import js from "@eslint/js";
import globals from "globals";
import typescript from "typescript-eslint";

const markupSinks = ["innerHTML", "outerHTML", "insertAdjacentHTML"];

export default typescript.config(
  js.configs.recommended,
  {
    files: ["src/**/*.ts"],
    extends: [typescript.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true, tsconfigRootDir: new URL(".", import.meta.url).pathname } },
    rules: {
      "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
      "no-restricted-properties": ["error", ...markupSinks.map((property) => ({ property, message: "Names stay text." }))],
    },
  },
  // Tests run in Node and send some functions to the browser.
  { files: ["**/*.js"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
);
