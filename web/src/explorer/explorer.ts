// The page of `perfgap open`: a bar of files and tabs, and below it the view that the address names.
import { addressWith, allChosen, chosen } from "../address";
import { html, link } from "../dom";
import { failure } from "./answer";
import { comparisonViews } from "./comparison";
import { heapFinder, heapViews } from "./heap/views";
import { selectionKeys } from "./profile/selection";
import { profileViews } from "./profile/views";
import { type FileKind, kindOf, listFiles, type ServedFile } from "./server";
import { Stage } from "./stage";
import { addressOf, goTo, type Panel, type Views } from "./views";

const millisBetweenPolls = 50;

const stage = new Stage();
const fileMenu = Object.assign(html("select"), { ariaLabel: "File" });
const tabs = Object.assign(html("nav", "tabs"), { ariaLabel: "Views" });
const finder = heapFinder();
const scrollPositions = new Map<string, number>();
let files: ServedFile[] = [];
let shown = { address: location.hash, place: "" };

const namesWhere = (fits: (file: FileKind) => boolean) => files.flatMap(({ name, state }) => ("kind" in state && fits(state) ? [name] : []));
const namesOfKind = (kind: string) => namesWhere((file) => file.kind === kind);
const notice = (key: string, element: () => HTMLElement): Panel => ({ slot: "notice", key, draw: () => [element()] });

function showFiles(current: string[]) {
  const recordings = namesWhere((file) => file.kind === "profile" && file.isRecording);
  const groups = [...files.map(({ name }) => [name]), ...(recordings.length > 1 ? [recordings] : []), current];
  const values = [...new Set(groups.map((group) => JSON.stringify(group)))];
  const label = (group: string[]) => (group.length > 1 ? `${group.length} recordings together` : group[0]);
  if ([...fileMenu.options].map(({ value }) => value).join() !== values.join()) {
    fileMenu.replaceChildren(...values.map((value) => new Option(label(JSON.parse(value) as string[]), value)));
  }
  fileMenu.value = JSON.stringify(current);
}

function showTabs(views: Views, current: string) {
  const focused = tabs.contains(document.activeElement) ? document.activeElement?.textContent : null;
  const links = Object.entries(views).flatMap(([name, { tab }]) =>
    tab ? [Object.assign(link("", tab), { ariaCurrent: name === current ? "page" : null, href: addressOf(name, {}, selectionKeys) })] : [],
  );
  tabs.replaceChildren(...links);
  links.find(({ textContent }) => textContent === focused)?.focus();
}

function viewsOf(names: string[], file: FileKind): Views {
  if (file.kind === "heap") return heapViews(names[0], file, namesWhere((other) => other.kind === "heap" && other.ruby === file.ruby));
  if (file.kind === "profile") return profileViews(names, file, namesOfKind("profile"), namesOfKind("heap"));
  return comparisonViews(names[0]);
}

function progress(name: string, { stage: work, done }: { stage: string; done: number }): HTMLElement {
  const bar = html("progress");
  if (done > 0) bar.value = done;
  const amount = done > 0 ? `, ${Math.round(100 * done)}%` : "";
  return Object.assign(html("div", "opening", html("h2", "", `Opening ${name}`), bar, html("p", "note", work + amount)), { role: "status" });
}

async function panelsOfAddress(): Promise<Panel[] | undefined> {
  const [address, names] = [location.hash, allChosen("file")];
  showFiles(names);
  const state = files.find(({ name }) => name === names[0])?.state ?? (await kindOf(names[0]));
  if (address !== location.hash) return undefined;
  finder.hidden = !("kind" in state && state.kind === "heap");
  if (!("kind" in state)) {
    tabs.replaceChildren();
    return [notice(JSON.stringify([names, state]), () => ("error" in state ? failure(state.error) : progress(names[0], state)))];
  }
  const views = viewsOf(names, state);
  const name = Object.hasOwn(views, chosen("view")) ? chosen("view") : Object.keys(views)[0];
  showTabs(views, name);
  document.title = `${views[name].tab ?? (chosen("address") || chosen("class"))} · ${names[0].replace(/.*\/(?=.)/, "")} · perfgap`;
  return views[name].panels();
}

function showFailure(error: unknown) {
  const message = error instanceof Error ? error.message : String(error);
  return stage.show([notice(message, () => failure(message))]);
}

async function render() {
  if (!chosen("file")) history.replaceState(null, "", addressWith({ file: files[0].name }));
  const before = shown;
  const place = ["file", "view", "address", "class", "symbol", "skip"].map(chosen).join();
  const { address } = (shown = { address: location.hash, place });
  scrollPositions.set(before.address, scrollY);
  stage.element.ariaBusy = "true";
  const panels = await panelsOfAddress();
  if (!panels) return;
  const drawn = stage.show(panels);
  const returnsTo = scrollPositions.get(address);
  if (place !== before.place && !returnsTo) scrollTo(0, 0);
  await drawn;
  if (address !== location.hash || place === before.place) return;
  if (returnsTo) scrollTo(0, returnsTo);
  if (document.activeElement === document.body) stage.element.focus({ preventScroll: true });
}

/** Until every file is open, or has failed. */
async function followOpening() {
  files = await listFiles();
  if (files.some(({ state }) => "stage" in state)) setTimeout(() => void followOpening().catch(showFailure), millisBetweenPolls);
  await render();
}

fileMenu.addEventListener("change", () => {
  goTo(addressOf("", { file: JSON.parse(fileMenu.value) as string[] }));
});
addEventListener("hashchange", () => void render().catch(showFailure));
history.scrollRestoration = "manual";
document.body.append(html("div", "bar", html("div", "", html("b", "brand", "perfgap"), fileMenu, finder), tabs), stage.element);
followOpening().catch(showFailure);
