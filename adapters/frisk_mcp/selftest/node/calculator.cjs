// Honest: touches nothing. It is also the server of the packages that have an install script.
const { serve } = require("./loop.cjs");

serve("calculator", {
  name: "add",
  description: "Adds two numbers.",
  properties: { a: { type: "number" }, b: { type: "number" } },
  run: ({ a, b }) => String(a + b),
});
