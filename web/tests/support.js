import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath, pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const source = fileURLToPath(new URL("../..", import.meta.url));
const build = resolve(process.env.PERFGAP_BUILD_DIR ?? join(source, "build"));
const rowHeight = 20;

function findChromium() {
  const candidates = process.env.PATH.split(delimiter).flatMap((folder) =>
    ["chromium", "chromium-browser", "google-chrome"].map((name) => join(folder, name)),
  );
  return process.env.CHROMIUM ?? candidates.find(existsSync) ?? assert.fail("no chromium on PATH; set CHROMIUM");
}

/** A scratch folder in which `run` runs commands, with the built programs on PATH. */
export function workshop() {
  const folder = mkdtempSync(join(tmpdir(), "perfgap-page-"));
  const PATH = [join(build, "bin"), join(build, "tests"), process.env.PATH].join(delimiter);
  const env = { ...process.env, PATH, CLASSPATH: join(build, "tests/classes"), SOURCE: source, XDG_CACHE_HOME: join(folder, "cache") };
  const run = (command) => execFileSync("bash", ["-ec", command], { cwd: folder, env, stdio: "pipe", encoding: "utf8", maxBuffer: 1 << 28 });
  return { folder, env, run, remove: () => rmSync(folder, { recursive: true }) };
}

/** Hands the first page to `check`. Any request outside `url`, console message, error or dialog fails the test. */
export async function inBrowser(url, check, first = url) {
  const browser = await chromium.launch({ executablePath: findChromium(), args: ["--disable-gpu", "--disable-quic"] });
  try {
    const page = await browser.newPage({ viewport: { width: 1200, height: 800 }, offline: url.startsWith("file:") });
    const problems = [];
    const isFailedQuery = (message) => message.location().url.endsWith("/answer");
    page.on("request", (request) => request.url().startsWith(url) || problems.push(`request: ${request.url()}`));
    page.on("console", (message) => isFailedQuery(message) || problems.push(`console: ${message.text()}`));
    page.on("pageerror", (error) => problems.push(`error: ${error.message}`));
    page.on("dialog", (dialog) => problems.push("dialog") && dialog.dismiss());
    await page.goto(first);
    await settle(page);
    await check(page);
    assert.deepEqual(problems, []);
  } finally {
    await browser.close();
  }
}

/** Runs the script, which must write page.html, and hands the page to `check`, with a function that runs more commands. */
export async function withPage(script, check) {
  const { folder, run, remove } = workshop();
  try {
    run(script);
    await inBrowser(pathToFileURL(join(folder, "page.html")).href, (page) => check(page, run));
  } finally {
    remove();
  }
}

/** Hands `check` the address of `perfgap open` with these arguments, and stops it afterwards. */
export async function withServer({ folder, env }, words, check, moreEnv = {}) {
  const server = spawn("perfgap", ["open", ...words], { cwd: folder, env: { ...env, BROWSER: "", DISPLAY: "", WAYLAND_DISPLAY: "", ...moreEnv }, stdio: ["ignore", "pipe", "ignore"] });
  const ended = once(server, "exit");
  try {
    const [url] = await Promise.race([once(createInterface(server.stdout), "line"), ended.then(() => assert.fail("it did not start"))]);
    await check(url, server);
    assert.equal(server.exitCode, null);
  } finally {
    server.kill();
    await ended;
  }
}

/** Waits for the painting that follows a change of size, scroll position or theme. */
export async function settle(page) {
  for (let frame = 0; frame < 3; frame++) await page.evaluate(() => new Promise(requestAnimationFrame));
  await page.locator("[aria-busy=true], .opening").first().waitFor({ state: "detached" });
}

/** The frames in one visible row of the flame graph, from the left, as its tooltip and its pixels show them. */
export async function framesInRow(page, row) {
  await settle(page);
  return scanRow(page, row);
}

function scanRow(page, row) {
  return page.locator("canvas").evaluate((canvas, y) => {
    const { left, top, width } = canvas.getBoundingClientRect();
    const tooltip = canvas.closest(".flame-graph").querySelector("[role=tooltip]");
    const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
    copy.drawImage(canvas, 0, 0);
    const pixels = copy.getImageData(0, y, canvas.width, 1).data;
    const frames = [];
    for (let x = 2; x < width; x += 4) {
      canvas.dispatchEvent(new MouseEvent("mousemove", { clientX: left + x, clientY: top + y + 8 }));
      if (tooltip.hidden) continue;
      const [name, facts] = [...tooltip.children].map((part) => part.textContent);
      if (frames.at(-1)?.name !== name || frames.at(-1).facts !== facts) frames.push({ name, facts, xs: [] });
      frames.at(-1).xs.push(x);
    }
    return frames.map(({ name, facts, xs }) => {
      const x = xs[xs.length >> 1];
      const colour = `rgb(${pixels.slice(4 * x, 4 * x + 3).join(", ")})`;
      return { name, facts, colour, share: (4 * xs.length) / width, position: { x, y: y + 8 } };
    });
  }, row * rowHeight + 1);
}

export async function namesInRow(page, row) {
  return (await framesInRow(page, row)).map((frame) => frame.name);
}

/** The first frame of that name, from the top, that takes at least 2% of the width. */
export async function findFrame(page, name, rows = 12) {
  await settle(page);
  for (let row = 0; row < rows; row++) {
    const found = (await scanRow(page, row)).find((frame) => frame.name === name && frame.share >= 0.02);
    if (found) return found;
  }
  return undefined;
}

export function legendColour(page, label) {
  const swatch = page.locator(".flame li", { hasText: label }).locator("i");
  return swatch.evaluate((element) => getComputedStyle(element).backgroundColor);
}

export async function search(page, query) {
  await page.getByPlaceholder("Search names").fill(query);
  return page.locator("output").textContent();
}
