// Drives the pages in a real browser. Build the CMake targets `all` and `tests` first.
import assert from "node:assert/strict";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { findFrame, framesInRow, legendColour, namesInRow, search, settle, withPage } from "./support.js";

const comparison = "sample_page comparison page.html";
const storedInputs = fileURLToPath(new URL("../../tests/golden/inputs.tar.xz", import.meta.url));
const markup = "</script><img src=x onerror=alert(1)><!--";

const click = (page, name) => page.getByRole("button", { name, exact: true }).click();
const zoom = (page, { position }) => page.locator("canvas").click({ position });

function assertNear(value, expected, margin) {
  assert.ok(Math.abs(value - expected) <= margin, `${value} is not near ${expected}`);
}

async function press(page, ...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

async function assertFitsAPhone(page) {
  await page.setViewportSize({ width: 390, height: 800 });
  await settle(page);
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
}

async function assertNoInjectedElements(page) {
  assert.equal(await page.locator("img").count(), 0);
  assert.equal(await page.locator("script").count(), 2);
}

async function assertNewAndVanishedShow(page, added, removed) {
  for (const [name, word] of [[added, "new"], [removed, "vanished"]]) {
    const frame = await findFrame(page, name);
    assert.ok(frame?.facts.includes(`(${word})`), `${name}: ${frame?.facts}`);
    assert.equal(frame.colour, await legendColour(page, `${word}:`));
  }
}

test("a real JVM's method named </script> stays text, and can be searched, zoomed and inverted", () => {
  const script = `perfgap record --interval 4ms -o run.rec -- java -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote MarkupName
                  perfgap flame run.rec -o page.html`;
  return withPage(script, async (page) => {
    const name = "MarkupName$Victim.</script><img src=x onerror=alert()>";
    assert.ok(Number(/Matched ([\d.]+)%/.exec(await search(page, "</script>"))[1]) > 30);
    await zoom(page, await findFrame(page, name, 20));
    assertNear((await findFrame(page, name, 20)).share, 1, 0.01);
    await click(page, "Invert");
    assert.ok((await namesInRow(page, 1)).includes("TwoCallers.spin"));
    assert.ok((await namesInRow(page, 2)).includes(name));
    await page.locator("summary").click();
    await page.getByPlaceholder("Filter rows").fill("onerror");
    assert.equal(await page.locator("td").first().textContent(), name);
    await assertNoInjectedElements(page);
  });
});

test("the page of a real comparison shows its runs, and the new and the vanished caller", () =>
  withPage("perfgap compare --runs 2 --out runs --html page.html 'java TwoCallers 400 0' 'java TwoCallers 0 400'", async (page) => {
    assert.ok((await page.locator(".runs circle").count()) >= 4);
    await assertNewAndVanishedShow(page, "TwoCallers.second", "TwoCallers.first");
  }));

test("a comparison names its sides first, and its waterfall and flame graph have one total", () => {
  return withPage(`tar -xf '${storedInputs}' batch; perfgap report batch --html page.html`, async (page) => {
    assert.match(await page.locator("h1 + dl").innerText(), /^A\s+java Workshop .*\s+B\s+java Workshop /);
    const [a, b] = (await page.locator(".total .value").allTextContents()).map(parseFloat);
    assertNear(b - a, 60.8, 0.1);
    assert.match(await page.locator(".waterfall figcaption").textContent(), /CPU time grew by 60\.8 ms/);
    assert.match((await findFrame(page, "all", 1)).facts, /Change\+60\.8 ms/);
  });
});

test("the code cache's heat map names the hot method, and its benchmark has a dot for each cell", async () => {
  await withPage("perfgap record --interval 1ms -o run.rec -- java TwoCallers 300 0; perfgap codecache run.rec --html page.html", async (page) => {
    const hottest = page.locator(".stretch path.heat-4").last();
    const [, x, y] = /M(\d+) (\d+)/.exec(await hottest.getAttribute("d")).map(Number);
    const picture = hottest.locator("..");
    const [, , columns, rows] = (await picture.getAttribute("viewBox")).split(" ").map(Number);
    const { width, height } = await picture.boundingBox();
    await picture.hover({ position: { x: ((x + 0.5) * width) / columns, y: ((y + 0.5) * height) / rows } });
    assert.match(await page.locator(".heatmap [role=tooltip]").textContent(), /^0x[0-9a-f]+000Samples: .*Hottest: TwoCallers\./);

    await page.mouse.move(0, 0);
    await press(page, "Tab");
    await page.locator(".stretches").focus();
    const tooltip = page.locator(".heatmap [role=tooltip]");
    const address = async () => BigInt(await tooltip.locator("b").textContent());
    assert.match(await tooltip.textContent(), /000Samples: /);
    const [start, isLast] = [await address(), (await page.locator(".cursor").getAttribute("x")) === "127"];
    await press(page, isLast ? "ArrowLeft" : "ArrowRight");
    assert.equal((await address()) - start, isLast ? -16384n : 16384n);

    const note = await page.locator("[data-table=hot_sets] p.note").first().textContent();
    for (const term of [/"Fewest" is/, /"packed" if/, /cache lines \(64 B\)/]) assert.match(note, term);
    await assertFitsAPhone(page);
  });
  await withPage("perfgap codecache bench --methods 8,16 --groups 4 --rounds 2 --html page.html", async (page) => {
    assert.equal(await page.locator(".trends").first().locator(".dot").count(), 8);
  });
});

test("a leak fills a plot of its own, apart from what is steady", () =>
  withPage(`tar -xf '${storedInputs}' steady.pgr; perfgap leaks steady.pgr --html page.html`, async (page) => {
    const [growing, steady] = [page.locator(".curves").first(), page.locator(".curves").last()];
    assert.deepEqual(await growing.locator(".legend li").allTextContents(), ["Steady.leak:14"]);
    assert.ok((await growing.locator(".curve").boundingBox()).height > 150);
    assert.match(await steady.locator(".legend").textContent(), /Steady\.keepOnce:\d+ \(/);
    assert.equal(await page.locator("[data-table=ages] td:nth-child(3)").first().textContent(), "2645");
    await assertFitsAPhone(page);
  }));

test("markup stays text in every part of a page", () =>
  withPage(comparison, async (page) => {
    assert.equal(await page.title(), `perfgap compare ${markup}`);
    for (const part of ["header p", ".warning", "dt", "dd", "th", "td", "summary", ".note", ".runs", ".curves", ".step"]) {
      assert.ok((await page.locator(part).allTextContents()).some((text) => text.includes(markup)), part);
    }
    assert.deepEqual(await namesInRow(page, 1), [markup, "shop.Server.run"]);
    await assertNoInjectedElements(page);
  }));

test("new and vanished frames both show, in both themes", () =>
  withPage(comparison, async (page) => {
    const lightColour = await legendColour(page, "New:");
    for (const colorScheme of ["light", "dark"]) {
      await page.emulateMedia({ colorScheme });
      await assertNewAndVanishedShow(page, "shop.Tax.added", "shop.Cache.removed");
    }
    assert.notEqual(await legendColour(page, "New:"), lightColour);
    assert.match((await findFrame(page, "shop.Cart.total")).facts, /A100 us \(25.0%\)B160 us \(38.1%\)Change\+60.0 us/);
  }));

test("widths can follow one side", () =>
  withPage(comparison, async (page) => {
    assertNear((await findFrame(page, "shop.Tax.added")).share, 40 / 820, 0.005);
    await page.getByLabel("Width").selectOption("Width: B only");
    assertNear((await findFrame(page, "shop.Tax.added")).share, 40 / 420, 0.005);
    assert.equal(await findFrame(page, "shop.Cache.removed", 4), undefined);
    await zoom(page, await findFrame(page, "shop.Tax.added"));
    await page.getByLabel("Width").selectOption("Width: A only");
    assert.deepEqual(await namesInRow(page, 3), ["java.util.HashMap.get"]);
  }));

test("zoom, reset and invert", () =>
  withPage(comparison, async (page) => {
    await zoom(page, await findFrame(page, "shop.Cart.total"));
    assert.deepEqual(await namesInRow(page, 2), ["shop.Cart.total"]);
    assertNear((await findFrame(page, "shop.Tax.added")).share, 40 / 260, 0.005);
    await click(page, "Reset zoom");
    assert.equal((await namesInRow(page, 2)).length, 3);

    await click(page, "Invert");
    const merged = await findFrame(page, "java.util.HashMap.get", 2);
    assertNear(merged.share, 410 / 820, 0.005);
    await zoom(page, merged);
    assert.deepEqual(await namesInRow(page, 2), ["shop.Cart.total", "shop.Page.render"]);
  }));

test("a cause leads to its frames in the flame graph, and to its source", () =>
  withPage(comparison, async (page) => {
    await click(page, "Show in the flame graph");
    assert.deepEqual(await namesInRow(page, 2), ["shop.Cart.total"]);
    await page.getByText("Source", { exact: true }).click();
    assert.equal((await page.locator("mark").textContent()).trim(), `8  ${markup}`);
    await assertNoInjectedElements(page);
  }));

test("tables sort by value, filter and unfold", () =>
  withPage(comparison, async (page) => {
    const table = page.locator("[data-table=symbols]");
    const costs = () => table.locator("td:nth-child(2)").allTextContents();
    const sortByCost = () => table.getByRole("button", { name: "Cost" }).click();
    assert.equal((await costs()).length, 20);
    await sortByCost();
    assert.equal((await costs())[0], "4.50 ms");
    await sortByCost();
    assert.equal((await costs())[0], "100 us");
    await click(table, "Show all");
    assert.equal((await costs()).length, 45);
    await table.getByPlaceholder("Filter rows").fill("service33");
    assert.deepEqual(await costs(), ["3.30 ms"]);
  }));

test("plots show every run and step, also in a narrow window", () =>
  withPage(comparison, async (page) => {
    await page.setViewportSize({ width: 360, height: 700 });
    await settle(page);
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
    assert.equal(await page.locator(".runs circle").count(), 3 * 16);
    assert.equal(await page.locator(".curve").count(), 6);
    assert.deepEqual(await page.locator(".total .value").allTextContents(), ["400.0 us", "420.0 us"]);
    const widths = await page.locator(".step rect").evaluateAll((bars) => bars.map((bar) => bar.getBBox().width));
    assert.ok(widths[0] > 100, "a step of 3.5% is not dwarfed by the total");
    assertNear(widths[0] / widths[3], 14, 0.01);
    assert.deepEqual(await page.locator(".unsure .name").allTextContents(), ["remainder"]);
  }));

test("plots give their values to the keyboard and the pointer", () =>
  withPage(comparison, async (page) => {
    const curves = page.locator(".curves .readable");
    await curves.focus();
    assert.equal(await curves.locator(".readout").textContent(), "A at 1 s: 3,402");
    await press(page, "End", "ArrowLeft", "ArrowDown");
    assert.equal(await curves.locator(".readout").textContent(), `${markup} at 19 s: 11,679`);

    const runs = page.locator(".runs .readable").first();
    await runs.locator("circle").last().hover({ force: true });
    const slowest = await runs.locator(".readout").textContent();
    assert.match(slowest, /^B, run \d: 1\.2\d\d s$/);
    await runs.focus();
    await press(page, "Home");
    assert.notEqual(await runs.locator(".readout").textContent(), slowest);
    await press(page, "End");
    assert.equal(await runs.locator(".readout").textContent(), slowest);
  }));

test("figures with too little data still draw", () =>
  withPage("sample_page sparse page.html", async (page) => {
    assert.equal(await page.locator("figure").count(), 7);
    assert.doesNotMatch(await page.locator("main").innerHTML(), /NaN|Infinity|undefined|null/);
  }));

test("a graph of 500,000 nodes, 2,000 deep, works to its last row", () =>
  withPage("sample_page huge page.html; test $(wc -c < page.html) -lt 3000000", async (page) => {
    assert.equal(await search(page, "bottom"), "Matched 50.0%");
    await page.getByPlaceholder("Search names").press("Enter");
    assert.match((await findFrame(page, "bottom", 31)).facts, /Total498,000 samples/);
    await click(page, "Invert");
    assertNear((await framesInRow(page, 1))[0].share, 0.5, 0.005);
    assert.equal((await namesInRow(page, 20))[0], "recurse");
  }));

const heapReport = `java Hoarder map >jvm.log & trap "kill $!" EXIT
                    until grep -q ready jvm.log; do kill -0 $!; sleep 0.1; done
                    perfgap heap dump $! -o map.hprof
                    perfgap heap report map.hprof -o page.html`;

const tile = (page, name) => page.locator(".tiles").getByRole("button", { name }).first();

test("a real heap's treemap has areas in proportion, names fields, and leads through a map to its values", () =>
  withPage(heapReport, async (page) => {
    const areaOf = async (locator) => locator.boundingBox().then(({ width, height }) => width * height);
    const share = async (name) => (await areaOf(tile(page, name))) / (await areaOf(page.locator(".tiles")));
    const [map, chain] = ["static sessions: java.util.HashMap", "static chain: Hoarder$Link (chain of 50,000)"];
    assertNear((await share(map)) / (await share(chain)), 22.53 / 1.2, 0.5);
    assert.ok((await share("value: 20,000 x Hoarder$Session")) > 0.4);
    assert.ok((await share("buffer: 20,000 x byte[]")) > 0.4);
    await tile(page, chain).click({ position: { x: 8, y: 8 } });
    assertNear(await share(chain), 1, 0.01);
    await click(page, "the heap");
    await tile(page, map).hover({ position: { x: 8, y: 8 } });
    assert.match(await page.getByRole("tooltip").textContent(), /^static sessions: java.util.HashMap21.5 MiB, \d+\.\d% of the heap0x/);
    assert.equal(await page.locator("[data-table=suspects] .note code").textContent(), "perfgap heap diff");
  }));

test("a treemap is worked by keyboard, and its zoom survives reload and Back", () =>
  withPage(heapReport, async (page) => {
    const zoomedTo = (name) => page.locator(".trail button:disabled", { hasText: name }).waitFor();
    const focused = () => page.locator(":focus").getAttribute("aria-label");
    assert.equal(await page.locator(".tile[tabindex='0']").count(), 1);
    await tile(page, "class Hoarder").focus();
    await press(page, "ArrowDown", "ArrowRight");
    assert.match(await focused(), /^static chain: /);
    await press(page, "ArrowLeft", "Enter");
    await zoomedTo("static sessions");
    await press(page, "ArrowDown", "Enter");
    await zoomedTo("table");
    await press(page, "Escape");
    await zoomedTo("static sessions");
    assert.match(await focused(), /^table: /);
    await page.goBack();
    await zoomedTo("table");
    await page.reload();
    await zoomedTo("table");
    await assertFitsAPhone(page);
    assert.ok(await tile(page, "Hoarder$Session").isVisible());
  }));

test("another page can embed a treemap, which links to the object that it is zoomed to", () =>
  withPage(comparison, async (page, run) => {
    const source = fileURLToPath(new URL("../src/figures/treemap/treemap.ts", import.meta.url));
    await page.evaluate(run(`esbuild '${source}' --bundle --global-name=tiles`) + "globalThis.tiles = tiles;");
    await page.evaluate(() => {
      const nodes = [[0, "the heap", "", 100, ""], [0, "Shop", "static shop", 90, "0x10"], [1, "9 x Cart", "", 80, ""]];
      const map = globalThis.tiles.treemap({ unit: "bytes", nodes }, { objectLink: (address) => `#object=${address}` });
      document.querySelector("main").replaceChildren(map);
    });
    await tile(page, "static shop").click({ position: { x: 8, y: 8 } });
    assert.equal(await page.getByRole("link", { name: "Inspect 0x10" }).getAttribute("href"), "#object=0x10");
    await tile(page, "9 x Cart").click();
    assert.equal(await page.locator(".trail a").count(), 0);
  }));
