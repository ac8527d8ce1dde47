// The flame graph's filters, address and keys. Its figures are checked against `perfgap top` on the same input.
import assert from "node:assert/strict";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { findFrame, namesInRow, search, settle, withPage } from "./support.js";

const stored = `tar -xf '${fileURLToPath(new URL("../../tests/golden/inputs.tar.xz", import.meta.url))}' --wildcards '*.pgr'`;
const comparison = "sample_page comparison page.html";

// Ten seconds of perf's text. The threads take turns, their samples weigh unequally, and each has two phases.
const crew = String.raw`awk 'BEGIN {
  split("reader db-1 db-2 db-10 worker-1", threads); split("Crew.parse Crew.store Crew.store Crew.store Crew.Parse2", work)
  for (i = 0; i < 1000; i++) {
    t = i % 5 + 1
    printf "%s %d %.6f: %d cpu-clock:\n", threads[t], 10 + t, 100 + i / 100, t * 1000000
    if (i == 777) printf "\t1 Crew.rare (app)\n"
    printf "\t1 %s (app)\n\t1 %s (app)\n\t1 Crew.run (app)\n\n", (i < 500 ? "Map$Entry.early" : "byte[].late"), work[t]
  }
  printf "reader 11 109.995: 1000 cpu-clock:\n\t1 Crew.speck (app)\n\t1 Crew.parse (app)\n\t1 Crew.run (app)\n\n"
  printf "db-1 12 109.996: 2000 cpu-clock:\n\t1 Crew.speck (app)\n\t1 Crew.store (app)\n\t1 Crew.run (app)\n\n"
}' > crew.txt`;
const crewPage = (options = "") => `${crew}; perfgap flame crew.txt ${options} -o page.html`;

const click = (page, name) => page.getByRole("button", { name, exact: true }).click();
const described = (page) => page.locator(".current p").textContent();
const shownCommand = (page) => page.locator(".top-command").textContent();
// page.url() can lag behind the page.
const choices = (page) => page.evaluate(() => Object.fromEntries(new URLSearchParams(location.hash.slice(1))));
const json = (run, command) => JSON.parse(run(`${command} --format json`));
const weightOf = ({ summary }) => summary.seconds ?? summary.bytes ?? summary.weight;

async function visit(page, wanted) {
  await page.evaluate((hash) => (location.hash = hash), new URLSearchParams(wanted).toString());
  await settle(page);
}

async function drag(page, from, to) {
  const bars = page.getByLabel("Time line");
  await bars.scrollIntoViewIfNeeded();
  const { x, y, width } = await bars.boundingBox();
  await page.mouse.move(x + width * from, y + 20);
  await page.mouse.down();
  await page.mouse.move(x + width * to, y + 20);
  await page.mouse.up();
}

const scales = { ns: 1e-9, us: 1e-6, ms: 1e-3, KiB: 2 ** 10, MiB: 2 ** 20 };

/** The first number in the text is the value, as far as its digits go. */
function assertShows(text, value, what) {
  const [, digits, decimals = "", unit] = /([\d,]+(?:\.(\d+))?) ?(\w*)/.exec(text);
  const error = Math.abs(Number(digits.replaceAll(",", "")) - value / (scales[unit] ?? 1));
  assert.ok(error <= 0.501 * 10 ** -decimals.length, `${what}: the page says ${text}, and top ${value}`);
}

/** The graph's total, each row of the table, and the command that the page shows all agree with this one. */
async function assertAsTop(page, run, command) {
  const top = json(run, command);
  assert.ok(weightOf(top) > 0, command);
  assert.deepEqual(json(run, await shownCommand(page)).tables.rows, top.tables.rows, await shownCommand(page));
  assertShows(await described(page), weightOf(top), command);
  const table = page.locator("[data-table=selection]");
  assert.ok(await page.locator("[data-table=rows]").isHidden());
  await table.getByText("Show all").evaluateAll((buttons) => buttons.forEach((button) => button.click()));
  const cells = await table.locator("tbody tr").evaluateAll((rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent)));
  const shown = new Map(cells.map(([name, ...figures]) => [name, figures]));
  for (const row of top.tables.rows) {
    const [amount, self, total] = shown.get(row.name) ?? assert.fail(`${command}: no row for ${row.name}`);
    assertShows(amount, row.self_seconds ?? row.bytes ?? row.self_weight, row.name);
    assertShows(self, row.self_pct ?? row.bytes_pct, row.name);
    assertShows(total, row.total_pct ?? (100 * row.total_bytes) / weightOf(top), row.name);
  }
}

test("a range and threads give the figures of top, for each kind of event", async () => {
  const cases = [
    ["steady.pgr", { from: "1", to: "4", thread: "main|GC" }],
    ["steady.pgr -e live", { from: "2" }],
    ["steady.pgr --by own", { to: "3" }],
    ["workshop.pgr -e wall", { from: "0.2", to: "0.7" }],
    ["workshop.pgr -e wall --idle", { from: "0.5", thread: "Thread-" }],
    ["workshop.pgr -e lock", { thread: String.raw`Thread-\d$` }],
    ["workshop.pgr -e alloc", { thread: "^$" }],
    ["ruby.pgr --exclude churn", { from: "0.4" }],
  ];
  await withPage(`${stored}; perfgap flame ruby.pgr -o page.html`, async (page, run) => {
    for (const [input, wanted] of cases) {
      run(`perfgap flame ${input} -o page.html`);
      await page.reload();
      await visit(page, wanted);
      await assertAsTop(page, run, `perfgap top ${input} ${Object.entries(wanted).map(([key, value]) => `--${key} '${value}'`).join(" ")}`);
    }
  });
});

test("frames weigh by time, and not by their number of samples", () =>
  withPage(crewPage(), async (page, run) => {
    const row = json(run, "perfgap top crew.txt").tables.rows.find(({ name }) => name === "Crew.parse");
    const frame = await findFrame(page, "Crew.parse");
    assertShows(/\((.*?)\)/.exec(frame.facts)[1], row.total_pct, "Crew.parse");
    assert.ok(Math.abs(frame.share - 1 / 15) < 0.005, `${frame.share}`);
  }));

test("a filtered page says so, and its time line keeps the clock of --from and --to", () =>
  withPage(crewPage("--from 2s --to 8s --thread db --exclude rare"), async (page, run) => {
    assert.match(await page.locator("header").textContent(), /Filters: --thread db --from 2s --to 8s --exclude rare/);
    assert.equal(await shownCommand(page), "perfgap top crew.txt --exclude rare --thread db --from 2s --to 8s");
    await drag(page, 0.505, 0.83);
    assert.deepEqual(await choices(page), { from: "5", to: "7" });
    assert.deepEqual(await namesInRow(page, 3), ["byte[].late"]);
    await assertAsTop(page, run, "perfgap top crew.txt --thread db --from 5s --to 7s --exclude rare");
    // The pattern also fits worker-1, which this page does not have.
    await visit(page, { thread: "-1", from: "6500ms" });
    await assertAsTop(page, run, "perfgap top crew.txt --thread db-1 --from 6.5s --to 8s --exclude rare");
  }));

test("threads are chosen by name, by pool, by pattern and by id", () =>
  withPage(crewPage(), async (page, run) => {
    const list = page.getByLabel("Threads", { exact: true });
    await list.selectOption("db-1 (13.3%)");
    await assertAsTop(page, run, "perfgap top crew.txt --thread 12");
    await list.selectOption("db-* (60.0%)");
    await assertAsTop(page, run, "perfgap top crew.txt --thread db");
    for (const pattern of ["reader|work", "14"]) {
      await page.getByLabel("Thread pattern").fill(pattern);
      await assertAsTop(page, run, `perfgap top crew.txt --thread '${pattern}'`);
    }
    await page.getByLabel("Thread pattern").fill("nobody");
    assert.deepEqual(await namesInRow(page, 1), []);
    await list.selectOption("All threads");
    assert.ok(await page.locator("[data-table=rows]").isVisible());
    assert.equal(await page.locator("[data-table=selection]").count(), 0);
  }));

test("a search matches what --include does, and refuses what that refuses", () =>
  withPage(crewPage(), async (page, run) => {
    await visit(page, { from: "3" });
    const top = "perfgap top crew.txt --from 3s";
    const whole = weightOf(json(run, top));
    const patterns = String.raw`Crew.parse Crew.(parse|store) crew (?i)crew.PARSE Map$Entry byte[] e\[\]\.l ^Crew\.s.*e$ /parse/ [[:digit:]]
      \p{Lu}arse \pLarse2 \Q$Entry\E \ACrew.P e\z (?P<x>rare) Cr{1}ew.p r{ [^]a-z]arse [\w-.]2 \x{50}arse ( r(?=are) (r)a\1 [] \<`;
    for (const pattern of patterns.split(/\s+/)) {
      const text = await search(page, pattern);
      const answer = run(`${top} --include '${pattern}' --format json || true`);
      if (!answer) assert.equal(text, "Not a valid pattern", pattern);
      else if (weightOf(JSON.parse(answer)) === 0) assert.match(text, /^No match/, pattern);
      else assertShows(/^Matched (.*)/.exec(text)?.[1] ?? assert.fail(`${pattern}: ${text}`), (100 * weightOf(JSON.parse(answer))) / whole, pattern);
    }
  }));

test("search marks frames and counts a recursive stack once", () =>
  withPage(comparison, async (page) => {
    const before = await findFrame(page, "shop.Json.write");
    assert.equal(await search(page, "Json.write"), "Matched 30.0% of A, 28.6% of B");
    assert.notEqual((await findFrame(page, "shop.Json.write")).colour, before.colour);
    assert.equal(await search(page, "added|removed"), "Matched 7.5% of A, 9.5% of B");
    assert.equal(await search(page, "json.WRITE"), "No match; begin with (?i) to ignore case");
  }));

test("matches narrower than a pixel can be reached, the heaviest first", () =>
  withPage(crewPage(), async (page) => {
    await search(page, "speck");
    for (const [button, caller, place] of [["Next", "store", 1], ["Next", "parse", 2], ["Next", "store", 1], ["Previous", "parse", 2]]) {
      await click(page, `${button} match`);
      assert.deepEqual([await namesInRow(page, 2), await namesInRow(page, 3)], [[`Crew.${caller}`], ["Crew.speck"]]);
      assert.match(await page.locator("output").textContent(), new RegExp(`frame ${place} of 2$`));
    }
    await click(page, "Invert");
    await search(page, "parse");
    await click(page, "Previous match");
    assert.deepEqual([await namesInRow(page, 1), await namesInRow(page, 2)], [["Crew.speck"], ["Crew.parse"]]);
  }));

test("a drag keeps the zoom, also through a range in which the frame has no samples", () =>
  withPage(crewPage(), async (page) => {
    await page.locator("canvas").click(await findFrame(page, "Map$Entry.early").then(({ position }) => ({ position })));
    await drag(page, 0.102, 0.298);
    assert.match(await described(page), /^Map\$Entry.early Total 200 ms/);
    await drag(page, 0.6, 0.9);
    assert.match(await described(page), /^Crew.Parse2 /);
    await click(page, "All of the time");
    assert.match(await described(page), /^Map\$Entry.early Total 500 ms/);
  }));

test("reload, Back and Forward bring back each view", async () => {
  const view = async (page) => [
    await namesInRow(page, 1),
    await described(page),
    await page.locator(".flame-graph :is(input, select)").evaluateAll((controls) => controls.map(({ value }) => value)),
    await page.locator(".flame-graph :is(output, code)").allTextContents(),
  ];
  const walk = (script, steps) =>
    withPage(script, async (page) => {
      const views = [await view(page)];
      for (const step of steps) {
        await step(page);
        assert.notDeepEqual(await view(page), views.at(-1));
        views.push(await view(page));
      }
      await page.reload();
      for (const earlier of [...views].reverse().slice(0, -1)) {
        assert.deepEqual(await view(page), earlier);
        await page.goBack();
      }
      assert.deepEqual(await view(page), views[0]);
      await page.goForward();
      assert.deepEqual(await view(page), views[1]);
    });
  await walk(crewPage(), [
    (page) => drag(page, 0.3, 0.8),
    (page) => page.getByLabel("Thread pattern").pressSequentially("db"),
    (page) => click(page, "Invert"),
    (page) => page.locator("canvas").click({ position: { x: 10, y: 50 } }),
    (page) => page.getByPlaceholder("Search names").pressSequentially("late"),
  ]);
  await walk(comparison, [(page) => page.getByLabel("Width").selectOption("Width: B only"), (page) => click(page, "Show in the flame graph")]);
});

test("an address may name a symbol, or be nonsense", () =>
  withPage(crewPage(), async (page) => {
    await visit(page, { symbol: "byte[].late" });
    assert.deepEqual([await namesInRow(page, 2), await namesInRow(page, 3)], [["Crew.store"], ["byte[].late"]]);
    assert.equal(await page.locator("output").textContent(), "Matched 50.0%");
    await click(page, "Reset zoom");
    assert.deepEqual(await choices(page), {});
    await visit(page, { zoom: "x.y", from: "soon", to: "-1", width: "b", symbol: "absent" });
    assert.match(await described(page), /^all Total 3.00 s/);
  }));

test("the graph and the range work by keyboard, at phone width and in the dark", () =>
  withPage(crewPage(), async (page) => {
    await page.setViewportSize({ width: 390, height: 700 });
    await page.emulateMedia({ colorScheme: "dark" });
    const press = async (...keys) => {
      for (const key of keys) await page.keyboard.press(key);
      return (await described(page)).split(" ")[0];
    };
    const picture = () => page.locator("canvas").evaluate((canvas) => canvas.toDataURL());
    await press("Tab", "PageUp", "ArrowRight", "Tab", "ArrowLeft");
    assert.deepEqual(await choices(page), { from: "0.55", to: "9.95" });
    assert.equal(await page.getByRole("slider", { name: "To" }).getAttribute("aria-valuetext"), "9.95 s");
    await press("Escape");
    assert.deepEqual(await choices(page), {});

    await page.locator("canvas").focus();
    const before = await picture();
    assert.equal(await press("ArrowDown", "ArrowDown"), "Crew.store");
    assert.notEqual(await picture(), before, "the cursor shows");
    assert.equal(await press("ArrowLeft"), "Crew.parse");
    assert.equal(await press("ArrowDown", "ArrowLeft"), "Crew.speck");
    assert.equal(await press("ArrowLeft", "ArrowUp"), "Crew.Parse2");
    await press("Enter");
    assert.deepEqual(await namesInRow(page, 2), ["Crew.Parse2"]);
    assert.equal(await press("Escape"), "all");
    assert.equal((await namesInRow(page, 2)).length, 3);
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
  }));

test("the page of top replaces its table of symbols, and leaves any other", async () => {
  await withPage(`${crew}; perfgap top crew.txt --html page.html`, async (page, run) => {
    await visit(page, { to: "4" });
    await assertAsTop(page, run, "perfgap top crew.txt --to 4s");
    run("perfgap top crew.txt --by thread --html page.html");
    await page.reload();
    await settle(page);
    assert.ok(await page.locator("[data-table=rows]").isVisible());
    assert.equal(await page.locator("[data-table=selection] h2").textContent(), "By symbol, 0 s to 4 s, all threads");
  });
});

test("another page can embed graphs, which link to symbols, have keys of their own, and leave the filters alone", () =>
  withPage(comparison, async (page, run) => {
    const source = fileURLToPath(new URL("../src/figures/flame/flame.ts", import.meta.url));
    await visit(page, { from: "2", thread: "db", symbol: "shop.Cart.total" });
    await page.evaluate(run(`esbuild '${source}' --bundle --global-name=flame`) + "globalThis.flame = flame;");
    await page.evaluate(() => {
      const data = JSON.parse(document.getElementById("data").textContent).figures.find(({ type }) => type === "flame");
      const graph = () => globalThis.flame.flameGraph(data, { symbolLink: (name) => `#callers=${name}` });
      document.querySelector("main").replaceChildren(graph(), graph());
    });
    const links = page.getByRole("link", { name: "Callers and callees of shop.Cart.total" });
    assert.deepEqual(await links.evaluateAll((all) => all.map(({ hash }) => hash)), Array(2).fill("#callers=shop.Cart.total"));
    await page.getByRole("button", { name: "Reset zoom" }).first().click();
    assert.equal(await page.getByRole("link").count(), 0);
    await page.getByRole("button", { name: "Invert" }).last().click();
    assert.deepEqual(await choices(page), { from: "2", thread: "db", invert2: "1" });
    assert.equal(await page.locator("[aria-pressed=true]").count(), 1);
  }));

test("nothing keeps a removed graph alive", () =>
  withPage(comparison, async (page) => {
    await page.evaluate(() => {
      const graph = document.querySelector(".flame-graph");
      globalThis.removed = new WeakRef(graph);
      graph.remove();
    });
    await settle(page);
    await page.requestGC();
    assert.ok(await page.evaluate(() => globalThis.removed.deref() === undefined));
  }));
