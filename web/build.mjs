// Builds the app and the one-file page into the Python package. `--check` only compares, and
// `--test` builds the tests.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { build } from "esbuild";

const common = { bundle: true, target: ["chrome114", "firefox125", "safari17"] };

/** The licence of each library in a bundle, which must go wherever its code goes. */
function licences(inputs) {
  const names = inputs.flatMap((path) => path.match(/^node_modules\/([^/]+)/)?.[1] ?? []);
  const texts = [...new Set(names)].sort().map((name) => {
    const file = ["LICENSE", "LICENCE"].map((x) => `node_modules/${name}/${x}`).find(existsSync);
    return `${name}\n\n${readFileSync(file, "utf8").trim()}`;
  });
  return `\n/*! Built from Auricle's web/ folder, with these libraries.\n\n${texts.join("\n\n")}\n*/\n`;
}

async function bundle(entry, outfile) {
  const options = { entryPoints: [entry], outfile, minify: true, write: false, metafile: true };
  const { outputFiles, metafile } = await build({ ...common, ...options });
  for (const { path, text } of outputFiles) {
    const content = path.endsWith(".js") ? text + licences(Object.keys(metafile.inputs)) : text;
    if (!process.argv.includes("--check")) writeFileSync(path, content);
    else if (readFileSync(path, "utf8") !== content) {
      console.error(`${path} is stale; run: make web`);
      process.exitCode = 1;
    }
  }
}

if (process.argv.includes("--test")) {
  const files = { entryPoints: ["test/fixtures.test.ts"], outfile: "build/fixtures.test.mjs" };
  await build({ bundle: true, platform: "node", format: "esm", ...files });
} else {
  await bundle("src/app/main.tsx", "../src/auricle/app/static/app.js");
  await bundle("src/page/main.tsx", "../src/auricle/formats/page/page.js");
}
