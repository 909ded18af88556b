// How a mirror stands, in the page's words.

import { h } from "./dom.js";
import { shortAddress } from "./format.js";
import { status } from "./status.js";

// For each `state` of the server: its name, its tone, and what it means.
export const STATES = {
  starting: ["Starting", "running", "The crawl begins in a moment."],
  login: [
    "Waiting for your login",
    "running",
    "A browser window is opening. Log in there, and then press Continue or close that window.",
  ],
  crawling: ["Crawling", "running", "You may close this page: the job goes on without it."],
  recording: ["Recording", "running", "What you browse is kept, if the rules accept it."],
  exporting: ["Writing the copy", "running", "The pages become files that open without a network."],
  checking: ["Checking the copy", "running", "What its pages still lack is fetched."],
  paused: ["Paused", "interrupted", "Resume goes on from here. Nothing is fetched twice."],
  finished: ["Finished", "finished", ""],
  stopped: ["Stopped", "interrupted", "What was fetched is kept. Resume goes on from here."],
  limit: ["Stopped at its limit", "interrupted", "What was fetched is kept. Resume fetches more."],
  lapsed: ["Login needed", "interrupted", "What was fetched before is kept."],
  interrupted: ["Interrupted", "interrupted", "Nothing is lost. Resume goes on from here."],
  failed: ["Failed", "failed", ""],
  empty: ["Empty", "idle", "Nothing has been recorded here yet."],
};

export const stateBadge = (state) => h(`span.state.${STATES[state][1]}`, STATES[state][0]);

// The address that the mirror's last crawl began at.
export const seed = () =>
  status.runs?.findLast((run) => run.kind === "crawl")?.seeds[0] ?? status.address;

export const folderName = (folder) => folder.split("/").at(-1);

export const shortFolder = (folder) =>
  folder.startsWith(`${status.home}/`) ? `~${folder.slice(status.home.length)}` : folder;

export const siteName = () =>
  seed() ? shortAddress(seed()) : folderName(status.folder ?? status.archive);
