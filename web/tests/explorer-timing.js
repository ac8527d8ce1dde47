// Times `perfgap open`, for bench/explorer. A figure runs from the click until all of the view has been painted.
import { resolve } from "node:path";
import { inBrowser, withServer } from "./support.js";

const [file, clicks = 300] = process.argv.slice(2);
const show = (label, millis) => console.log(`${label.padEnd(60)} ${millis.toFixed(0).padStart(6)} ms`);

/** Runs in the page. */
async function timedClick(element) {
  const started = performance.now();
  const moved = element.href && element.href !== location.href && new Promise((done) => addEventListener("hashchange", done, { once: true }));
  element.click();
  await moved;
  const frame = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  do await frame();
  while (document.querySelector("[aria-busy=true]"));
  return performance.now() - started;
}

/** Runs in the page, since Playwright's own waiting looks ever more rarely. */
async function firstScreen() {
  const frame = () => new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
  while (!document.querySelector(".command") || document.querySelector("[aria-busy=true]")) await frame();
  await frame();
}

/** Each tab once; then a seeded walk over the links of each view, which starts afresh every ten clicks. */
async function walk(page) {
  const times = [];
  const click = async (locator) => times.push([await locator.evaluate(timedClick), new URL(page.url()).hash.replace(/^#file=[^&]*/, "")]);
  for (const tab of await page.locator(".tabs a").all()) await click(tab);
  let state = 1;
  const pick = async (locator) => locator.nth((state = (state * 48271) % 2147483647) % (await locator.count()));
  const starts = page.locator(".tabs a", { hasText: /Suspects|Dominators|Histogram|Threads|Table|Stalls|Causes/ });
  const links = page.locator("main a:visible, main button.twisty:visible");
  while (times.length < Number(clicks)) await click(await pick(times.length % 10 === 0 || (await links.count()) === 0 ? starts : links));
  times.sort((x, y) => y[0] - x[0]);
  for (const share of [0.5, 0.95]) show(`${100 * share}th percentile of ${times.length} clicks`, times[Math.floor((1 - share) * times.length)][0]);
  for (const [millis, address] of times.slice(0, Number(process.env.SLOWEST ?? 6))) show(decodeURIComponent(address).slice(0, 60), millis);
}

// The browser runs already, as the reader's does.
await inBrowser("http://127.0.0.1:", async (page) => {
  const started = performance.now();
  await withServer({ folder: ".", env: process.env }, [resolve(file)], async (url) => {
    page.setDefaultTimeout(0);
    await page.goto(url);
    await page.evaluate(firstScreen);
    show("from the command to the first screen", performance.now() - started);
    await walk(page);
  });
}, "about:blank");
