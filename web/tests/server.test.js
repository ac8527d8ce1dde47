// What the server of `perfgap open` refuses and survives, without a browser.
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { withServer, workshop } from "./support.js";

const shop = workshop();
before(() => shop.run(`tar -xf "$SOURCE/tests/docs/inputs.tar.zst"; cp storefront.hprof private.hprof; cp bookshop.pgr private.pgr`));
after(shop.remove);

const endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n";

function send(url, { body, headers = {}, signal, path } = {}) {
  return new Promise((resolve, reject) => {
    const options = { method: body === undefined ? "GET" : "POST", headers, signal, agent: false, ...(path ? { path } : {}) };
    const pending = request(url, options, async (response) => {
      resolve({ status: response.statusCode, headers: response.headers, text: Buffer.concat(await response.toArray()).toString() });
    });
    pending.on("error", reject).end(body);
  });
}

const ask = (url, words, options) => send(`${url}answer`, { body: JSON.stringify({ words, figures: true }), ...options });

async function until(condition) {
  for (let attempt = 0; !(await condition()); attempt++) {
    assert.ok(attempt < 1200, `never true: ${condition}`);
    await setTimeout(50);
  }
}

const opened = (url) => until(async () => !(await send(`${url}files`)).text.includes('"stage"'));
const workersOf = ({ pid }) => readFileSync(`/proc/${pid}/task/${pid}/children`, "utf8").split(" ").filter(Boolean);

/** A worker that has used a whole second more can only be at the endless query. */
async function busyWorker(server) {
  const ticksOf = (pid) => Number(shop.run(`cut -d' ' -f14 /proc/${pid}/stat || true`));
  const start = new Map(workersOf(server).map((pid) => [pid, ticksOf(pid)]));
  const find = () => workersOf(server).find((pid) => ticksOf(pid) > (start.get(pid) ?? 0) + 100);
  await until(find);
  return find();
}

test("only the printed address, asked for from loopback's own names, is answered", () =>
  withServer(shop, ["storefront.hprof"], async (url, server) => {
    const { origin, port, pathname } = new URL(url);
    assert.match(url, /^http:\/\/127\.0\.0\.1:\d+\/[0-9a-f]{32}\/$/);
    const listening = readFileSync(`/proc/${server.pid}/net/tcp`, "utf8").match(new RegExp(`(\\w{8}):${Number(port).toString(16).toUpperCase().padStart(4, "0")} 0{8}:0000 0A`));
    assert.equal(listening[1], "0100007F");
    const statusOf = async (address, options) => (await send(address, options)).status;
    const summary = { body: JSON.stringify({ words: ["heap", "summary", "storefront.hprof"] }) };
    assert.equal(await statusOf(`${url}answer`, summary), 200);

    const nearly = pathname.slice(0, -2) + (pathname.at(-2) === "0" ? "1/" : "0/");
    for (const path of ["/", "//", nearly, `${pathname.slice(0, -2)}/`, `/x${pathname}`]) {
      for (const [rest, options] of [[""], ["files"], ["answer", summary]]) assert.equal(await statusOf(origin, { path: path + rest, ...options }), 403, path + rest);
    }
    for (const host of ["example.test", `localhost.example.test:${port}`, "127.0.0.1.example.test", "example.test@localhost"]) {
      assert.equal(await statusOf(url, { headers: { host } }), 403, host);
    }
    for (const other of ["http://example.test", "null", "http://127.0.0.1:1", `http://localhost:${port}`]) {
      assert.equal(await statusOf(`${url}answer`, { ...summary, headers: { origin: other } }), 403, other);
    }
    // A tunnel ends on a port of its own.
    assert.equal(await statusOf(`${url}answer`, { ...summary, headers: { host: "localhost:9", origin: "http://localhost:9" } }), 200);
    for (const path of ["storefront.hprof", "../storefront.hprof", "answer"]) assert.equal(await statusOf(origin, { path: pathname + path }), 404, path);
  }));

test("the browser's command line does not hold the token", async () => {
  shop.run(`printf '#!/bin/sh\\necho "$1" >draft && mv draft started\\n' >browser; chmod +x browser`);
  await withServer(shop, ["bookshop.pgr"], async (url) => {
    await until(() => existsSync(join(shop.folder, "started")));
    const ticket = shop.run("cat started").trim();
    assert.ok(!ticket.includes(new URL(url).pathname.slice(1, -1)));
    assert.equal(new URL((await send(ticket)).headers.location, ticket).href, url);
    assert.equal((await send(`${ticket}/files`)).status, 403);
    if (process.getuid() !== 0) return;
    const fetchAsNobody = `ruby -rnet/http -e 'Process::Sys.setuid(65534); print Net::HTTP.get_response(URI(ARGV[0])).code' ${ticket}`;
    assert.equal(shop.run(fetchAsNobody), "403");
  }, { BROWSER: "./browser" });
});

test("no other file is read, and nothing is written or started", () =>
  withServer(shop, ["storefront.hprof", "bookshop.pgr", "bookshop-runs"], async (url) => {
    await opened(url);
    const listing = () => shop.run("find . -path ./cache -prune -o -printf '%p %s %T@\\n' | sort");
    const untouched = listing();
    const others = [
      "heap summary private.hprof",
      "heap summary ./storefront.hprof",
      "heap diff storefront.hprof private.hprof",
      "heap duplicates storefront.hprof private.hprof",
      "top private.pgr",
      "top bookshop.pgr private.pgr",
      "top -",
      "top bookshop-runs/launches/../../private.pgr",
      "callers private.pgr tidy",
      "flame private.pgr",
      "timeline private.pgr",
      "memory private.pgr",
      "leaks bookshop.pgr private.hprof",
      "diff bookshop.pgr private.pgr",
      "diff bookshop.pgr --vs private.pgr",
      "report shop-runs",
    ];
    for (const command of others) {
      const { status, text } = await ask(url, command.split(" "));
      assert.deepEqual([status, /not among the files/.test(text)], [403, true], command);
    }
    assert.equal((await send(`${url}open`, { body: "private.pgr" })).status, 403);
    const deeds = [
      "top bookshop.pgr --html made",
      "flame bookshop.pgr -o made",
      "heap report storefront.hprof --output made",
      "report bookshop-runs --bencher made",
      "report bookshop-runs --github-benchmark made",
      "convert bookshop.pgr -o made.jfr",
      "compare true true -o made",
      "record -o made -- true",
      "heap cache --clear",
      "open private.pgr",
      "top --help",
    ];
    for (const command of deeds) assert.equal((await ask(url, command.split(" "))).status, 400, command);
    for (const statement of ["ATTACH 'made' AS other", "VACUUM INTO 'made'"]) {
      assert.notEqual((await ask(url, ["heap", "sql", "storefront.hprof", statement])).status, 200, statement);
    }
    assert.equal((await ask(url, ["report", "bookshop-runs"])).status, 200);
    assert.equal(listing(), untouched);
  }));

test("a request past a limit, or one that is no question, is refused", () =>
  withServer(shop, ["storefront.hprof"], async (url) => {
    const summary = ["heap", "summary", "storefront.hprof"];
    assert.equal((await send(`${url}answer`, { body: "", headers: { "content-length": 65537 } })).status, 413);
    assert.equal((await send(url, { headers: { cookie: "x".repeat(17 << 10) } })).status, 400);
    for (const limit of ["0", "10001"]) assert.match((await ask(url, [...summary, "--limit", limit])).text, /from 1 to 10,000 rows/);
    for (const body of ["", "{", "[]", '{"words":[1]}', '{"words":[]}', "[".repeat(60000)]) assert.equal((await send(`${url}answer`, { body })).status, 400);
    assert.equal((await ask(url, summary)).status, 200);
  }));

test("a slow query blocks no other, and ends when it is cancelled", () =>
  withServer(shop, ["storefront.hprof"], async (url, server) => {
    await opened(url);
    const work = new AbortController();
    const slow = ask(url, ["heap", "sql", "storefront.hprof", endless], { signal: work.signal });
    const worker = await busyWorker(server);
    assert.match((await ask(url, ["heap", "leaks", "storefront.hprof"])).text, /priceListeners/);
    work.abort();
    await assert.rejects(slow);
    await until(() => !workersOf(server).includes(worker));
    assert.equal((await ask(url, ["heap", "summary", "storefront.hprof"])).status, 200);
  }));

test("a file that is damaged, cut short or deleted gives a message, and the others are still served", async () => {
  shop.run("for name in changed cut deleted; do cp storefront.hprof $name.hprof; echo >>$name.hprof; truncate -s -1 $name.hprof; done; echo nonsense >notes.txt");
  await withServer(shop, ["notes.txt", "changed.hprof", "cut.hprof", "deleted.hprof", "bookshop.pgr"], async (url, server) => {
    await opened(url);
    assert.match(JSON.parse((await send(`${url}files`)).text)[0].state.error, /notes.txt is not a perfgap recording/);
    const reading = ask(url, ["heap", "sql", "cut.hprof", endless]);
    // This is how the kernel ends a process that reads past the end of a mapped file.
    process.kill(Number(await busyWorker(server)), "SIGBUS");
    assert.match((await reading).text, /a file was cut short while it was being read/);

    shop.run("truncate -s 1000 cut.hprof; rm deleted.hprof; dd if=/dev/zero of=changed.hprof bs=1k seek=100 count=1 conv=notrunc");
    for (const [name, message] of [["changed", /has changed/], ["cut", /has changed/], ["deleted", /has been deleted/]]) {
      assert.match((await ask(url, ["heap", "leaks", `${name}.hprof`])).text, message);
    }
    assert.match((await ask(url, ["top", "bookshop.pgr"])).text, /samples/);
  });
});

test("a file is known by its content, also in an archive", async () => {
  shop.run("cp storefront.hprof app.bin; zip -q -1 packed.zip app.bin; tar -czf packed.tgz app.bin; xz -0 -k app.bin; xz -0 -c bookshop.pgr >profile.hprof");
  await withServer(shop, ["packed.zip", "packed.tgz", "app.bin.xz", "profile.hprof", "bookshop-runs/"], async (url) => {
    await opened(url);
    assert.deepEqual(JSON.parse((await send(`${url}files`)).text).map(({ state }) => state.kind), ["heap", "heap", "heap", "profile", "runs"]);
  });
});

test("it says why it cannot start, and leaves no worker when it ends", async () => {
  const complaint = (words) => shop.run(`perfgap open --no-browser ${words} 2>&1 </dev/null || echo "exit $?"`);
  assert.match(complaint(""), /name a heap dump.*\nexit 2/);
  assert.match(complaint("missing.hprof"), /cannot open missing.hprof: No such file.*\nexit 1/);
  assert.match(complaint("<(echo)"), /is a pipe.*\nexit 2/);
  assert.match(complaint("bookshop-runs/code.json"), /code.json is not a perfgap recording.*\nexit 1/);
  let workers;
  await withServer(shop, ["bookshop.pgr"], async (url, server) => {
    await opened(url);
    workers = workersOf(server);
    assert.match(complaint(`bookshop.pgr --port ${new URL(url).port}`), /cannot listen on port \d+: Address already in use\nexit 1/);
  });
  assert.ok(workers.length > 0 && !workers.some((pid) => existsSync(`/proc/${pid}`)));
});
