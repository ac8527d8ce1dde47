// Investigations in `perfgap open`, from the first screen to the answer.
import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { findFrame, inBrowser, settle, withServer, workshop } from "./support.js";

const shop = workshop();
before(() =>
  shop.run(`
    tar -xf "$SOURCE/tests/docs/inputs.tar.zst"
    tar -xf "$SOURCE/tests/golden/inputs.tar.xz" ruby-before.json ruby-after.json
    java -cp /usr/share/java/tomcat10-embed-core.jar "$SOURCE/web/tests/programs/Visits.java"
    javac -d . "$SOURCE/web/tests/programs/Checkout.java"
    perfgap record -e cpu,wall,alloc -o checkout.pgr -- java -cp . Checkout`),
);
after(shop.remove);

const exploring = (files, check) => withServer(shop, files.split(" "), (url) => inBrowser(url, (page) => check(page, url)));
const headline = (page) => page.locator(".answer").first().textContent();
const table = (page, key) => page.locator(`[data-table=${key}]`);
const rowsOf = (page, key) => table(page, key).first().locator("tbody tr").evaluateAll((rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent)));
const rowNamed = (page, key, name) => table(page, key).locator("tr", { has: page.getByRole("cell", { name, exact: true }) });
const command = (page) => page.locator(".command code").first().textContent();

async function click(page, locator, options) {
  await locator.first().click(options);
  await settle(page);
}

const follow = (page, name, within = page) => click(page, within.getByRole("link", { name, exact: typeof name === "string" }));

async function enter(page, label, text) {
  await page.getByLabel(label, { exact: true }).fill(text);
  await page.keyboard.press("Enter");
  await settle(page);
}

async function choose(page, label, option) {
  await page.getByRole("combobox", { name: label }).selectOption({ label: option });
  await settle(page);
}

async function drag(page, from, to) {
  const { x, y, width } = await page.locator(".lane.thread svg").first().boundingBox();
  await page.mouse.move(x + width * from, y + 5);
  await page.mouse.down();
  await page.mouse.move(x + width * to, y + 5);
  await page.mouse.up();
  await settle(page);
}

/** The page's headline and the table's cells must be those that the terminal shows for this command. */
async function assertAsInTerminal(page, key, words) {
  const squeezed = (text) => text.replace(/\s+/g, " ").trim();
  assert.equal(await headline(page), JSON.parse(shop.run(`${words} --format json`)).summary.headline[0]);
  const lines = shop.run(`${words} --table ${key}${words.includes("--limit") ? "" : " --limit 10"}`).split("\n").map(squeezed);
  const rows = (await rowsOf(page, key)).slice(0, 10).map((cells) => squeezed(cells.join(" ")));
  assert.ok(rows.length > 0);
  const first = lines.indexOf(rows[0]);
  assert.deepEqual(rows, lines.slice(first, first + rows.length), words);
}

test("a leak in Tomcat, from the suspect to sessions that never expire", () =>
  exploring("early.hprof late.hprof", async (page) => {
    await choose(page, "File", "late.hprof");
    assert.match(await headline(page), /ManagerBase\.sessions, 400 entries, retains 25\.\d MiB/);
    await follow(page, /ManagerBase\.sessions/);
    assert.match(await table(page, "elements").textContent(), /Rows 1 to 50 of 400/);
    await follow(page, /StandardSession/, table(page, "elements"));
    assert.equal(await rowNamed(page, "fields", "maxInactiveInterval").locator("td").nth(2).textContent(), "0");
    assert.match(await table(page, "paths").textContent(), /sessions.*StandardSession/);
    await follow(page, /ConcurrentHashMap/, rowNamed(page, "fields", "attributes"));
    await follow(page, /Visits\$Cart/);
    assert.equal(await rowNamed(page, "fields", "note").locator("td").nth(2).textContent(), '"<img src=x onerror=alert(1)>"');
    assert.equal(await page.locator("img").count(), 0);

    await follow(page, "visit");
    assert.match(await headline(page), /^400 instances of Visits\$Cart/);
    await enter(page, "Where", "visit<7");
    assert.deepEqual((await rowsOf(page, "instances")).map((cells) => Number(cells.at(-1))).sort(), [0, 1, 2, 3, 4, 5, 6]);
    await follow(page, "Their holders");
    assert.match(await table(page, "paths").textContent(), /ManagerBase\.sessions400.*StandardSession\.attributes400/);
    await follow(page, "Diff");
    assert.match(await headline(page), /ManagerBase\.sessions grew by 18\.\d MiB/);
    await follow(page, "static Visits.JOURNAL");
    assert.match(await headline(page), /^class Visits at/);
  }));

test("a stall, from the time line to the method that held the lock", () =>
  exploring("checkout.pgr", async (page) => {
    for (const lane of ["Resident memory", "main", "till-1", "till-2", "till-3"]) assert.equal(await page.getByTitle(lane, { exact: true }).count(), 1, lane);
    assert.equal(await page.locator(".lane", { hasText: "till-" }).locator(".lane-lock").count(), 3);
    assert.match(await page.locator(".lanes-foot").textContent(), /The longest stall lasted .* Checkout\.(pay|reindex)/);
    await follow(page, "Stalls");
    await follow(page, "Checkout.pay");
    assert.ok((await findFrame(page, "Checkout.pay")).share > 0.9);

    await follow(page, "Compare");
    assert.match(await page.locator(".findings .bad").first().textContent(), /^\+.* Checkout\.pay/);
    await page.goBack();
    await page.goBack();
    await settle(page);
    await follow(page, "main", rowNamed(page, "stalls", "Checkout.pay"));
    assert.ok((await findFrame(page, "Checkout.reindex")).share > 0.5);
  }));

test("a regression, from the cause to its stacks, its lines and one run", () =>
  exploring("bookshop-runs", async (page) => {
    await assertAsInTerminal(page, "metrics", "perfgap report bookshop-runs");
    assert.match(await page.locator(".findings li").first().textContent(), /Titles\.tidy/);
    await follow(page, "Stacks", page.locator(".findings"));
    assert.ok((await findFrame(page, "java.lang.String.replaceAll")).share > 0.8);
    await follow(page, "Lines", page.locator(".findings"));
    assert.match(await table(page, "rows").last().locator("tbody tr").first().textContent(), /^Titles\.tidy:6.*99\.\d%/);
    await follow(page, "Single runs");
    assert.equal(await page.locator("figure.runs").first().locator("circle").count(), 12);
    await follow(page, "B", table(page, "launches"));
    assert.match(await command(page), /^perfgap flame bookshop-runs\/launches\/\d+\.rec/);
    assert.ok((await findFrame(page, "Titles.tidy")).share > 0.99);
  }));

test("one selection drives each view of a profile, with the figures of the command line", () =>
  exploring("bookshop.pgr storefront.pgr", async (page) => {
    await drag(page, 0.25, 0.75);
    await click(page, page.getByRole("button", { name: "main", exact: true }));
    await enter(page, "without", "Receipts.print");
    const [from, to] = [await page.getByLabel("From").inputValue(), await page.getByLabel("To", { exact: true }).inputValue()];
    assert.ok(Math.abs(to / from - 3) < 0.1, `${from} to ${to}`);
    const filter = `--thread '^main$' --from ${from} --to ${to} --exclude Receipts.print`;
    const { tables } = JSON.parse(shop.run(`perfgap top bookshop.pgr ${filter} --format json`));
    const share = tables.rows.find(({ name }) => name === "Receipts.issue").total_pct;
    assert.ok((await findFrame(page, "Receipts.issue")).facts.includes(`${share.toFixed(1)}%`));

    await follow(page, "Table");
    await assertAsInTerminal(page, "rows", `perfgap top bookshop.pgr ${filter}`);
    await follow(page, "Receipts.sign");
    await assertAsInTerminal(page, "callers", `perfgap callers bookshop.pgr Receipts.sign ${filter}`);
    await assertAsInTerminal(page, "callers", await command(page));
    await follow(page, "Table");
    await choose(page, "Event", "alloc");
    await choose(page, "A row for each", "own");
    await assertAsInTerminal(page, "rows", `perfgap top bookshop.pgr -e alloc --by own ${filter}`);
    await choose(page, "Event", "cpu");
    await follow(page, "Compare");
    await drag(page, 0.8, 0.95);
    const base = await page.locator("[name=baseFrom], [name=baseTo]").evaluateAll((fields) => fields.map(({ value }) => value));
    await assertAsInTerminal(page, "symbols", `perfgap diff bookshop.pgr -e cpu --thread '^main$' --exclude Receipts.print --from ${base[0]} --to ${base[1]} --from-b ${from} --to-b ${to}`);

    await choose(page, "File", "storefront.pgr");
    await follow(page, "Leaks");
    await assertAsInTerminal(page, "sites", "perfgap leaks storefront.pgr");
    await follow(page, "Memory");
    await assertAsInTerminal(page, "memory", "perfgap memory storefront.pgr");
  }));

test("each view of a heap has the figures of the command that it shows", () =>
  exploring("late.hprof ruby-before.json ruby-after.json", async (page) => {
    for (const [tab, key] of [["Suspects", "suspects"], ["Threads", "threads"], ["Duplicates", "groups"], ["Collections", "classes"], ["Summary", "states"], ["Histogram", "classes"]]) {
      await follow(page, tab);
      await assertAsInTerminal(page, key, await command(page));
    }
    await choose(page, "A row for each", "loader");
    await follow(page, /MemoryClassLoader/);
    assert.match(await table(page, "classes").textContent(), /Visits\$Cart400/);
    await follow(page, "Histogram");
    await choose(page, "A row for each", "package");
    await follow(page, "org.apache.catalina.session");
    await assertAsInTerminal(page, "classes", "perfgap heap histogram late.hprof --live --package org.apache.catalina.session");
    await follow(page, "org.apache.catalina.session.StandardSession");
    await enter(page, "Go to row", "390");
    assert.equal((await rowsOf(page, "instances")).length, 11);
    await assertAsInTerminal(page, "instances", "perfgap heap instances late.hprof StandardSession --sort retained --skip 389");

    await choose(page, "File", "ruby-after.json");
    await follow(page, "Histogram");
    await choose(page, "A row for each", "site");
    await assertAsInTerminal(page, "sites", "perfgap heap histogram ruby-after.json --live --by site");
  }));

test("the dominator tree works by keyboard, and comes back after reload, Back and a pasted link", () =>
  exploring("late.hprof", async (page) => {
    const items = () => page.getByRole("treeitem").allTextContents();
    const press = async (...keys) => {
      for (const key of keys) {
        await page.keyboard.press(key);
        await settle(page);
      }
    };
    await page.getByRole("link", { name: "Dominators" }).focus();
    await press("Enter");
    const closed = await items();
    while (!(await page.locator("[role=treeitem]:focus").count())) await page.keyboard.press("Tab");
    await press("ArrowRight", "ArrowRight", "ArrowRight", "ArrowRight", "ArrowRight");
    const open = await items();
    assert.match(open.slice(0, 4).join("\n"), /StandardManager.*\n.*ConcurrentHashMap +sessions.*\n.*Node\[\d+\].*\n.*Node/);
    await click(page, page.getByRole("button", { name: /Show more of the other/ }));
    assert.equal((await items()).length, open.length + 25);
    await page.goBack();
    await settle(page);
    assert.deepEqual(await items(), open);

    const address = await page.evaluate(() => location.href);
    await page.reload();
    await settle(page);
    assert.deepEqual(await items(), open);
    await page.getByRole("treeitem").first().focus();
    await press("ArrowLeft");
    assert.deepEqual(await items(), closed);
    await press("Enter");
    assert.match(await headline(page), /StandardManager at 0x/);
    await page.goBack();
    await settle(page);
    await press("ArrowDown");
    assert.equal(await page.locator("[role=treeitem]:focus").textContent(), closed[1]);
    await page.goto(address);
    await settle(page);
    assert.deepEqual(await items(), open);
  }));

test("a slow query can be cancelled, and a wrong one or a lost file gives a message", async () => {
  shop.run("cp late.hprof lost.hprof");
  await exploring("lost.hprof", async (page) => {
    const run = async (statement) => {
      await page.locator("textarea").fill(statement);
      await page.keyboard.press("Control+Enter");
    };
    await follow(page, "SQL");
    await run("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n");
    await click(page, page.getByRole("button", { name: "Cancel" }));
    assert.match(await page.locator("main").textContent(), /The query was cancelled/);
    await run("-- <b>carts</b>\nSELECT count(*) AS \"<b>n</b>\" FROM objects WHERE class = 'Visits$Cart'");
    await settle(page);
    assert.deepEqual([await table(page, "rows").locator("th").textContent(), await rowsOf(page, "rows")], ["<b>n</b>", [["400"]]]);
    await enter(page, "Go to a class or an address", "0x8");
    assert.match(await page.getByRole("alert").first().textContent(), /no object/);
    shop.run("rm lost.hprof");
    await follow(page, "Threads");
    assert.match(await page.getByRole("alert").textContent(), /lost\.hprof has been deleted/);
  });
});

test("at phone width and in the dark, no view is wider than the screen", () =>
  exploring("late.hprof checkout.pgr bookshop-runs", async (page) => {
    await page.setViewportSize({ width: 390, height: 800 });
    await page.emulateMedia({ colorScheme: "dark" });
    for (const file of ["late.hprof", "checkout.pgr", "bookshop-runs"]) {
      await choose(page, "File", file);
      const tabs = page.getByRole("navigation", { name: "Views" });
      for (const tab of await tabs.getByRole("link").allTextContents()) {
        await follow(page, tab, tabs);
        assert.equal(await page.getByRole("alert").count(), 0, tab);
        const tooWide = await page.locator("html, .scroll").evaluateAll((boxes) => boxes.filter((box) => box.scrollWidth > box.clientWidth + 1).length);
        assert.equal(tooWide, 0, `${file}: ${tab}`);
      }
    }
    assert.equal(await page.evaluate(() => getComputedStyle(document.body).backgroundColor), "rgb(20, 23, 28)");
  }));
