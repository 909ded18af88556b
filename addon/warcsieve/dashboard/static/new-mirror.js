// The form "New mirror", and the command line that does the same.

import { remember } from "./address.js";
import { debounced, get, post } from "./api.js";
import { fill, h } from "./dom.js";
import { sentence } from "./format.js";
import { mirrorLink } from "./home.js";
import { rulesBox } from "./rulesbox.js";
import { shortFolder } from "./standing.js";
import { field, newId, notice, toast } from "./widgets.js";
import { latest, oneAtATime } from "./work.js";

const EVERYTHING = {
  name: "",
  label: "Everything",
  detail: "The pages under this address, with their files",
};
const TYPING_MILLISECONDS = 250;

const textBox = (attributes) =>
  h("input", { type: "text", spellcheck: "false", autocapitalize: "off", ...attributes });

const checkbox = () => h("input", { type: "checkbox" });

const option = (input, label, detail) =>
  h("label.option", input, h("span", h("strong", label), h("small", detail)));

const group = (legend, ...content) => h("fieldset", h("legend", legend), content);

function commandBox(commands) {
  const text = commands.join("\n");
  const copy = () => navigator.clipboard.writeText(text).then(() => toast("Copied the command."));
  const lines = commands.map((command) => h("span", command));
  return [
    h("h2", "The same on the command line"),
    h(".command", h("pre", lines), h("button", { type: "button", onclick: copy }, "Copy")),
  ];
}

export function newMirrorView() {
  const boxes = {
    address: textBox({ class: "large", placeholder: "www.example.com", inputmode: "url" }),
    folder: textBox({ placeholder: "~/Websites/example.com" }),
    depth: h("input", { type: "number", min: 0, max: 9999, placeholder: "No limit" }),
    user: textBox({ autocomplete: "off" }),
    password: h("input", { type: "password", autocomplete: "new-password" }),
  };
  const switches = {
    log_in: checkbox(),
    browser: checkbox(),
    no_robots: checkbox(),
    insecure: checkbox(),
  };
  const [kinds, omissions] = [h(".options.cards"), h(".options")];
  const [failure, outage] = [h("", { role: "alert" }), h("", { role: "alert" })];
  const [folderNote, command] = [h("small.hint"), h(".stack.equal")];
  const remarks = { address: h("small.bad"), folder: h("small.bad") };
  for (const [name, remark] of Object.entries(remarks)) {
    remark.id = newId();
    boxes[name].setAttribute("aria-describedby", remark.id);
  }
  let presets = [];
  let offeredFolder = "";
  let isJudged = false; // An address is not called wrong while it is first being typed.

  const replanSoon = debounced(() => replan(), TYPING_MILLISECONDS);
  const folder = () => boxes.folder.value.trim() || offeredFolder;
  const context = () => ({ address: boxes.address.value, folder: folder(), preset: presets });
  const trial = rulesBox(context);

  const values = () => ({
    address: boxes.address.value,
    folder: boxes.folder.value,
    preset: presets,
    rules: trial.input.value,
    depth: boxes.depth.value ? Math.trunc(boxes.depth.valueAsNumber) : null,
    user: boxes.user.value,
    password: boxes.password.value,
    log_in: switches.log_in.checked,
    browser: switches.browser.checked,
    robots: !switches.no_robots.checked,
    insecure: switches.insecure.checked,
  });

  function showPlan({ problem, folder: planned, commands, note }) {
    for (const [name, remark] of Object.entries(remarks)) {
      const isWrong = problem?.field === name && (isJudged || name !== "address");
      const message = boxes[name].value.trim() || name !== "address" ? problem?.message : null;
      fill(remark, isWrong && sentence(message ?? "give the address of a site"));
      boxes[name].ariaInvalid = String(isWrong);
    }
    if (planned && !boxes.folder.value.trim()) {
      offeredFolder = boxes.folder.placeholder = shortFolder(planned);
    }
    fill(folderNote, note);
    fill(command, commands && commandBox(commands));
    trial.refresh();
  }

  const replan = latest(outage, () => post("mirrors/plan", values()), showPlan);

  // The browser's history gets no login.
  function rememberForm() {
    const { address, folder, rules, depth } = values();
    const on = Object.keys(switches).filter((name) => switches[name].checked);
    remember({
      address: address.replace(/^(\s*\w+:\/\/)?[^/]*@/, "$1"),
      folder,
      rules,
      depth,
      preset: presets.join(),
      on: on.join(),
    });
  }

  function oninput() {
    const chosen = [kinds, omissions].flatMap((each) => [...each.querySelectorAll(":checked")]);
    presets = chosen.map((input) => input.value).filter(Boolean);
    fill(failure);
    rememberForm();
    replanSoon();
  }

  function markPresets() {
    for (const input of [kinds, omissions].flatMap((each) => [...each.querySelectorAll("input")])) {
      input.checked = !input.value || presets.includes(input.value);
    }
  }

  function showPresets({ presets: offered }) {
    const choice = (type) => (preset) =>
      option(h("input", { type, name: type, value: preset.name }), preset.label, preset.detail);
    fill(kinds, [EVERYTHING, ...offered.filter(({ only }) => only)].map(choice("radio")));
    fill(omissions, offered.filter(({ only }) => !only).map(choice("checkbox")));
    markPresets();
  }

  const onsubmit = oneAtATime(failure, async () => {
    isJudged = true;
    const plan = await post("mirrors/plan", values());
    showPlan(plan);
    if (!plan.problem) {
      const { id } = await post("mirrors/new", values());
      // Until the next page is there, this one must not start a second job.
      form.inert = true;
      return location.assign(mirrorLink(id));
    }
    if (remarks[plan.problem.field]) boxes[plan.problem.field].focus();
    else fill(failure, notice("error", sentence(plan.problem.message)));
  });

  boxes.address.addEventListener("change", () => {
    isJudged = true;
    replanSoon();
  });
  addEventListener("pageshow", () => (form.inert = false));

  const rules = h(
    "details",
    h("summary", "Rules of your own", h("small", "Keep or leave out folders, types and sizes")),
    h(".stack", trial.element),
  );
  const more = h(
    "details",
    h("summary", "More choices", h("small", "Scripts, depth, robots.txt and passwords")),
    h(
      ".stack",
      option(switches.browser, "Run the pages' scripts", "Slower, for sites that scripts build"),
      option(switches.no_robots, "Ignore robots.txt", "Only with the consent of the site's owner"),
      option(switches.insecure, "Accept a bad certificate", "Others could then pose as the site"),
      h(
        ".options.cards",
        field("Most clicks from the address", boxes.depth),
        field("User name, if it asks", boxes.user),
        field("Password", boxes.password),
      ),
    ),
  );
  const logIn = "Opens a browser window where you log in. The mirror then uses that login";
  const form = h(
    "form.card.new-mirror",
    { oninput, onsubmit },
    h(
      ".body",
      h("", field("Address", boxes.address), remarks.address),
      h("", field("Folder", boxes.folder), remarks.folder, folderNote),
      group("Keep", kinds),
      group("Leave out", omissions),
      option(switches.log_in, "Log in first", logIn),
    ),
    rules,
    more,
    h(
      "footer.stack",
      outage,
      failure,
      h(".buttons", h("a.button", { href: "#mirrors" }, "Cancel"), h("button.primary", "Start")),
      command, // Last, so that Start does not move when it appears.
    ),
  );

  function restore(given) {
    for (const [name, box] of Object.entries(boxes)) box.value = given[name] ?? "";
    const on = given.on?.split(",") ?? [];
    for (const [name, input] of Object.entries(switches)) input.checked = on.includes(name);
    presets = given.preset?.split(",") ?? [];
    markPresets();
    trial.setText(given.rules ?? "");
    rules.open = Boolean(given.rules);
    more.open = Boolean(given.depth) || on.some((name) => name !== "log_in");
    isJudged = Boolean(given.address);
    fill(failure);
    replan();
  }

  latest(failure, () => get("mirrors"), showPresets)();
  return {
    element: h(".view.narrow", h(".heading", h("h1", "New mirror")), form),
    restore,
    enter: () => boxes.address.focus(),
  };
}
