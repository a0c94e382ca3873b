// The menu that downloads the tables and signals of a list.
import { url } from "./api.js";
import { button, dialog, html, icon } from "./ui.js";

const FILES = [
  ["predictions.csv", "Status, prediction and probabilities, one row for each ECG"],
  ["measurements.csv", "Rate, intervals, axes and the amplitudes in each lead"],
  ["signals.zip", "Twelve leads at 500 Hz in mV, one CSV file for each ECG"],
];

export const downloadButton = (scope) =>
  button("Download", () => dialog("Download", (close) => [
    html("div", { class: "menu" }, FILES.map(([name, about]) =>
      html("a", { href: url(`api/downloads/${scope}/${name}`), download: name }, icon("download"), html("b", {}, name), html("span", {}, about)))),
    html("footer", {}, button("Close", close)),
  ]), { icon: "download" });
