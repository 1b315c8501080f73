import { defineConfig } from "vite";

export default defineConfig({
  // It then works from any directory of any static host.
  base: "./",
  build: { assetsInlineLimit: 0, modulePreload: false },
  worker: { format: "es" },
  preview: { host: "127.0.0.1" },
});
