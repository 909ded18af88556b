// The user's mirrors.

import { get, post } from "./api.js";
import { fill, h, icon, redraw, unpressed } from "./dom.js";
import { moment, number, sentence, shortAddress } from "./format.js";
import { folderName, shortFolder, stateBadge } from "./standing.js";
import { follower, status } from "./status.js";
import { field, openDialog, openMenu, toast, waiting } from "./widgets.js";
import { oneAtATime } from "./work.js";

export const mirrorLink = (id) => `/?${new URLSearchParams({ mirror: id })}#overview`;

const newMirror = () => h("a.button.primary", { href: "#new" }, icon("add"), "New mirror");

function nameOf({ addresses, folder }) {
  if (!addresses.length) return folderName(folder);
  const others = addresses.length - 1;
  return shortAddress(addresses[0]) + (others ? ` and ${number(others)} more` : "");
}

function whenOf({ state, job, run }) {
  const { done, total } = job?.progress ?? {};
  if (total && ["crawling", "paused"].includes(state)) {
    return `${number(done)} of ${number(total)} URLs`;
  }
  const time = job?.ended_at ?? run?.finished_at;
  return time && !job?.running ? moment(time) : "";
}

function rowOf(mirror, forget) {
  const name = nameOf(mirror);
  const item = { label: "Take off this list", detail: "Its files stay", symbol: "close" };
  const more = h(
    "button.quiet.square",
    {
      "aria-label": `Actions for ${name}`,
      "aria-haspopup": "menu",
      "data-key": `more ${mirror.id}`,
      onclick: () => openMenu(more, [{ ...item, choose: () => forget(mirror) }]),
    },
    icon("more"),
  );
  return h(
    "li",
    h(
      ".grow",
      h("a.clip", { href: mirrorLink(mirror.id), "data-key": mirror.id }, name),
      h("small", shortFolder(mirror.folder)),
      mirror.problem && h("small.bad", sentence(mirror.problem)),
    ),
    h(".standing", h("span.faint", whenOf(mirror)), !mirror.problem && stateBadge(mirror.state)),
    more,
  );
}

function askForFolder() {
  const folder = h("input", { type: "text", spellcheck: "false", placeholder: "~/Websites/site" });
  const failure = h("", { role: "alert" });
  const onsubmit = oneAtATime(failure, async () => {
    const { id } = await post("mirrors/add", { folder: folder.value });
    dialog.close();
    location.assign(mirrorLink(id));
  });
  const body = h(".body.stack", field("The folder of a mirror or an archive", folder), failure);
  const form = h("form", { onsubmit }, body, h("footer", h("button.primary", "Open")));
  const dialog = openDialog("modal", "Open a folder", form);
  folder.focus();
}

const welcome = () =>
  h(
    ".empty.welcome",
    h("img", { src: "icon.svg", alt: "", width: 52, height: 52 }),
    h("h2", "Keep a copy of a website"),
    h("p", "A mirror is a folder that opens without a network, with an archive of every version."),
    newMirror(),
  );

export function homeView() {
  const [failure, refusal] = [h("", { role: "alert" }), h("", { role: "alert" })];
  const list = h("section.card", waiting("Looking for your mirrors"));
  const start = newMirror();
  let drawn = null;

  const forget = (mirror) =>
    oneAtATime(refusal, async () => {
      await post("mirrors/forget", { id: mirror.id });
      toast(`${nameOf(mirror)} is off the list. “Open a folder” brings it back.`);
      await listing.now();
    })();

  async function load() {
    const { mirrors } = await get("mirrors");
    await unpressed(list);
    if (drawn === JSON.stringify(mirrors) || document.querySelector(".menu")) return;
    drawn = JSON.stringify(mirrors);
    const rows = mirrors.map((mirror) => rowOf(mirror, forget));
    start.hidden = !rows.length;
    redraw(list, rows.length ? h("ul.mirrors", { "aria-label": "Mirrors" }, rows) : welcome());
  }

  const listing = follower(failure, load, () => status);
  const open = h("button", { onclick: askForFolder }, "Open a folder");
  const heading = h(".heading", h("h1", "Your mirrors"), h(".grow"), h(".buttons", open, start));
  return {
    element: h(".view.medium", heading, failure, refusal, list),
    update: listing.ifBehind,
    enter: () => fill(refusal),
  };
}
