// A mirror's job: how far it is, its buttons, and in the end its totals and findings.

import { linkTo } from "./address.js";
import { get } from "./api.js";
import { adviceCard, crawlAdvice, loginAdvice } from "./advice.js";
import { fill, h, icon, redraw, unpressed } from "./dom.js";
import { findings, loadScreenshots } from "./findings.js";
import { counted, moment, number, sentence, size } from "./format.js";
import { folderName, seed, shortFolder, STATES } from "./standing.js";
import { follower, status } from "./status.js";
import { tile, totalTiles } from "./summary.js";
import { notice, waiting } from "./widgets.js";
import { oneAtATime, startJob } from "./work.js";

const RESUMABLE = ["paused", "stopped", "limit", "interrupted"];
const PENDING = { pause: "Pausing…", stop: "Stopping…", resume: "Going on…" };
const ALONE =
  "Workers shared this crawl. From this page, this machine fetches everything itself. " +
  "To share the work again, repeat the command that started it.";
const OUTCOMES = ["kept", "refused", "errors"];

// Draws a part only when what it shows has changed, so that no click or selection is lost.
function drawnBy(element, draw) {
  let drawn;
  return (...values) => {
    if (drawn === JSON.stringify(values)) return;
    drawn = JSON.stringify(values);
    redraw(element, draw(...values));
  };
}

const leavesCluster = () => Boolean(status.can_start && status.leaves_cluster);

// The buttons that fit the state, each as [action, label, symbol, whether it is the main one].
function actionsNow() {
  const { state, job, can_start: canStart, folder } = status;
  const stop = ["stop", "Stop", "stop"];
  const where = leavesCluster() ? " here alone" : "";
  const resume = ["resume", `Resume${where}`, "play", true];
  if (job?.running) {
    if (state === "login") return [["resume", "Continue", "play", true], stop];
    if (state === "paused") return [resume, stop];
    return state === "crawling" ? [["pause", "Pause", "pause"], stop] : [stop];
  }
  if (!canStart || state === "lapsed") return [];
  if (state === "paused" && folder) return [resume, ["export", "Stop", "stop"]];
  if (RESUMABLE.includes(state)) return [resume];
  return [["update", (state === "failed" ? "Try again" : "Update") + where, "update"]];
}

// [so far, of how many, in words], or nothing.
function reached(found) {
  const { state, job, progress, queued } = status;
  if (["exporting", "checking"].includes(state)) {
    const [done, total] = job.steps ?? [];
    return total ? [done, total, `${number(done)} of ${number(total)}`] : [];
  }
  const urls = (done, total) => [done, total, `${number(done)} of ${counted(total, "URL")}`];
  if (state === "crawling" && progress) return urls(progress.done, progress.total);
  if (found && queued && !["finished", "recording", "login"].includes(state)) {
    const done = found.total.kept_urls + found.total.failed;
    return urls(done, done + queued);
  }
  return ["starting", "crawling"].includes(state) ? [] : null;
}

const hasCrawled = () =>
  status.runs?.some((run) => run.kind === "crawl" && run.state !== "failed");

// A folder that is named after a wrong address is not offered for the right one.
function formLink() {
  const isNamedAfter = seed()?.includes(folderName(status.folder ?? "").replace("_", ":"));
  return `/${linkTo("new", { address: seed(), folder: isNamedAfter ? null : status.folder })}`;
}

function meaning(found) {
  const { state, job, folder } = status;
  if (RESUMABLE.includes(state) && !hasCrawled()) return "Nothing has been crawled here.";
  if (state === "crawling" && !job?.running) return "Another program runs this crawl.";
  if (state !== "finished") return STATES[state][2];
  const end = job?.ended_at ?? status.runs?.at(-1)?.finished_at;
  const when = end ? `On ${moment(end)}. ` : "";
  return found?.has_copy ? [when, "The copy is in ", h("code", shortFolder(folder))] : when;
}

function queueFigures() {
  const { progress, queued } = status;
  if (!progress) return [number(queued), ""];
  const speed = progress.seconds ? `${size(progress.bytes / progress.seconds)}/s` : "";
  return [number(progress.total - progress.done), speed];
}

function tilesOf(total, queue) {
  const linked = totalTiles(total).map((each, index) => {
    const href = linkTo("traffic", { outcome: OUTCOMES[index] });
    return h("a", { class: each.className, href, "data-key": href }, [...each.childNodes]);
  });
  return [linked, tile("queue", "Left to fetch", ...queue)];
}

const WORKER_STATES = {
  working: ["Working", "running"],
  idle: ["Idle", "idle"],
  silent: ["Silent", "interrupted"],
  troubled: ["In trouble", "failed"],
};

function workerRow({ name, state, kept, hosts, problem }) {
  const [word, tone] = WORKER_STATES[state];
  const doing = problem ? h("small.bad", sentence(problem)) : h("small", hosts.join(", "));
  return h(
    "li",
    h(".grow", h("strong", name), doing),
    h("span.faint", `${number(kept)} kept`),
    h(`span.state.${tone}`, word),
  );
}

function workersCard(workers) {
  if (!workers) return null;
  const text = workers.length
    ? "These machines share the crawl."
    : "The crawl is waiting for a worker to join.";
  return adviceCard("Workers", text, h("ul", workers.map(workerRow)));
}

export function overviewView() {
  let found = null;
  let askedIn = null; // The phase of the job in which the figures were last asked for.
  let pending = null; // A wish that the job has yet to follow, and the state that it was made in.

  const [refusal, failure] = [h("", { role: "alert" }), h("", { role: "alert" })];
  const [title, about] = [h("h1", { "aria-live": "polite" }), h("p.faint")];
  const [buttons, problem, tiles] = [h(".buttons"), h(""), h(".tiles")];
  const sharing = h("");
  const [bar, count] = [h("progress", { "aria-label": "Progress" }), h("strong")];
  const progress = h(".reached", bar, count);
  const [login, workers, check, advice] = [h(".stack"), h(".stack"), h(".stack"), h(".stack")];
  const counting = waiting("Adding up");

  const phase = () => `${status.job?.started_at} ${status.state}`;
  const act = oneAtATime(refusal, async ({ currentTarget: { dataset } }) => {
    const wish = status.job?.running && { action: dataset.action, at: phase() };
    await startJob(dataset.action);
    pending = wish;
    update();
  });

  const drawButtons = drawnBy(buttons, (actions, waitsFor, hasCopy, isFinished, canRetype) => {
    const shared = { onclick: act, "aria-disabled": waitsFor && "true" };
    const button = ([action, label, symbol, isMain], index) =>
      h(
        isMain ? "button.primary.live" : "button.live",
        { ...shared, "data-action": action, "data-key": index },
        icon(symbol),
        waitsFor === action ? PENDING[action] : label,
      );
    const copy = { href: linkTo("read", { copy: status.folder }), "data-key": "copy" };
    return [
      actions.map(button),
      canRetype && h("a.button.live", { href: formLink() }, "Change the address or choices"),
      hasCopy && h(isFinished ? "a.button.primary.live" : "a.button.live", copy, "Open the copy"),
    ];
  });
  const drawAbout = drawnBy(about, () => meaning(found));
  const drawProblem = drawnBy(problem, (text) => text && notice("error", sentence(text)));
  const drawSharing = drawnBy(sharing, (isAlone) => isAlone && notice("info", ALONE));
  const drawTiles = drawnBy(tiles, tilesOf);
  const drawWorkers = drawnBy(workers, workersCard);
  const drawLogin = drawnBy(login, loginAdvice);
  const drawAdvice = drawnBy(advice, crawlAdvice);
  const drawCheck = drawnBy(check, (report, canRepair) => findings(report, canRepair && act));

  async function load() {
    if (!status.exists) return;
    askedIn = phase();
    const answer = { phase: askedIn, ...(await get("overview")) };
    await loadScreenshots(answer.check);
    await unpressed(element);
    found = answer;
    draw();
  }

  const figures = follower(failure, load, () => `${status.revision} ${phase()}`);

  function drawProgress() {
    const now = reached(found);
    const [value, max, words = ""] = now ?? [];
    progress.hidden = !now;
    if (max) Object.assign(bar, { max, value });
    else bar.removeAttribute("value");
    count.textContent = words;
  }

  function draw() {
    const { state, job, can_start: canStart } = status;
    const [name, tone] = STATES[state];
    const isAtWork = tone === "running";
    if (pending?.at !== phase()) pending = null;
    if (title.textContent !== name) title.textContent = name;
    title.className = tone;
    drawAbout(state, job?.ended_at, job?.running, found?.has_copy);
    const hasCopy = found?.has_copy && !isAtWork;
    const canRetype = Boolean(job) && !job.running && !hasCrawled();
    drawButtons(actionsNow(), pending?.action, hasCopy, state === "finished", canRetype);
    drawProgress();
    drawSharing(leavesCluster());
    drawProblem(state !== "lapsed" && !isAtWork && job?.problem);
    // The end of a job never shows with the figures of its middle.
    const isCurrent = Boolean(found) && (isAtWork || found.phase === phase());
    counting.hidden = isCurrent || !status.exists || failure.hasChildNodes();
    tiles.hidden = !isCurrent || (state === "failed" && !hasCrawled());
    if (found) drawTiles(found.total, queueFigures());
    drawLogin(state === "lapsed" && job.problem, job?.started_at);
    const standIns = state === "lapsed" ? 0 : found?.stand_in_count;
    drawAdvice(found?.rested, found?.rested_count, found?.stand_ins, standIns);
    const isChecked = isCurrent && hasCopy && !["paused", "lapsed"].includes(state);
    drawCheck(isChecked && { check: found.check }, canStart);
    drawWorkers(status.progress?.workers);
  }

  function update() {
    draw();
    if (status.exists && askedIn !== phase()) figures.now();
    else figures.ifBehind();
  }

  const head = h("header", h(".grow", title, about), buttons);
  const body = h(".body.stack", head, progress, problem, sharing, refusal);
  const card = h("section.card.job", body, counting, tiles);
  const element = h(".view.medium", card, failure, login, workers, check, advice);
  return { element, update };
}
