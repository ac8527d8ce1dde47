import type { PageData } from "./data";
import { figureSections } from "./figures/sections";
import { tableSection } from "./table";

const data = JSON.parse(document.getElementById("data")?.textContent ?? "") as PageData;
const tables = data.tables.map((table) => tableSection(table));
const leading = data.tables.at(0)?.detail ? [] : tables.splice(0, 1);
const figures = (leads: boolean) => figureSections(data.figures.filter((figure) => Boolean(figure.leads) === leads));
document.querySelector("main")?.append(...figures(true), ...leading, ...figures(false), ...tables);
