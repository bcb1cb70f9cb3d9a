import { svg } from "./dom.js";
import { bytes, count, counted, moment } from "./format.js";

const [WIDTH, HEIGHT] = [560, 170];
const [LEFT, RIGHT, TOP, BOTTOM] = [62, WIDTH - 8, 16, HEIGHT - 24];

const label = (x, y, anchor, text) => svg("text", { x, y, "text-anchor": anchor }, text);
const heightOf = (value, most) => BOTTOM - (value / Math.max(most, 1)) * (BOTTOM - TOP);

function chart(description, ...marks) {
  const attributes = { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": description };
  return svg("svg", attributes, marks);
}

/** The table's size after each of these versions, which are in order and at least one. */
export function growthChart(versions) {
  const most = versions.reduce((max, each) => Math.max(max, each.size_bytes), 0);
  const step = (RIGHT - LEFT) / versions.length;
  const steps = versions.map((each, i) => {
    const y = heightOf(each.size_bytes, most);
    return `${LEFT + i * step},${y} ${LEFT + (i + 1) * step},${y}`;
  });
  const level = (value) => {
    const y = heightOf(value, most);
    const rule = svg("line", { class: "rule", x1: LEFT, x2: RIGHT, y1: y, y2: y });
    return [rule, label(LEFT - 8, y + 4, "end", bytes(Math.round(value)))];
  };
  const spot = (each, i) =>
    svg(
      "rect",
      { x: LEFT + i * step, y: TOP, width: step, height: BOTTOM - TOP, fill: "transparent" },
      svg("title", {}, `Version ${each.version}: ${bytes(each.size_bytes)}`),
    );
  const [first, last] = [versions[0], versions.at(-1)];
  const caption = (each) => `v${each.version} · ${moment(each.timestamp).slice(0, -3)}`;
  return chart(
    `From ${bytes(first.size_bytes)} at version ${first.version} ` +
      `to ${bytes(last.size_bytes)} at version ${last.version}`,
    svg("polygon", { class: "area", points: `${LEFT},${BOTTOM} ${steps} ${RIGHT},${BOTTOM}` }),
    (most > 0 ? [0, most / 2, most] : [0]).map(level),
    svg("polyline", { class: "line", points: steps.join(" ") }),
    label(LEFT, HEIGHT - 6, "start", caption(first)),
    versions.length > 1 && label(RIGHT, HEIGHT - 6, "end", caption(last)),
    versions.map(spot),
  );
}

/** There is one more count than bounds. */
export function fileSizeChart({ bounds, counts }) {
  const names = [...bounds.map((bound) => `< ${bytes(bound)}`), "larger"];
  const most = Math.max(...counts);
  const step = WIDTH / counts.length;
  const bar = (files, i) => {
    const [middle, y] = [(i + 0.5) * step, Math.min(heightOf(files, most), BOTTOM - 2)];
    const place = { x: middle - step * 0.35, y, width: step * 0.7, height: BOTTOM - y, rx: 2 };
    return [
      files > 0 && svg("rect", { class: "bar", ...place }),
      files > 0 && label(middle, y - 4, "middle", count(files)),
      label(middle, HEIGHT - 6, "middle", names[i]),
    ];
  };
  return chart(
    counts.map((files, i) => `${names[i]}: ${counted(files, "file")}`).join(", "),
    svg("line", { class: "rule", x1: 0, x2: WIDTH, y1: BOTTOM, y2: BOTTOM }),
    counts.map(bar),
  );
}
