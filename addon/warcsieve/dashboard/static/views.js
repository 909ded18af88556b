// The views of a mirror, in the order of their tabs. One without a `tab` is reached by links.
//
// `make` gives { element, update, restore, enter }, of which only `element` is needed.
// `restore(values)` gets the address's values whenever a link, a reload or Back leads to the view.
// `update()` follows it, and each status while the view shows. `enter()` comes last, on arrival.

import { changesView } from "./changes.js";
import { announceExports } from "./chores.js";
import { urlView } from "./details.js";
import { compareView } from "./diff.js";
import { homeView } from "./home.js";
import { keepView } from "./keep.js";
import { newMirrorView } from "./new-mirror.js";
import { overviewView } from "./overview.js";
import { readView } from "./read.js";
import { rulesView } from "./rules.js";
import { searchView } from "./search.js";
import { trafficView } from "./traffic.js";

// These are about no single mirror.
export const HOME_VIEWS = {
  mirrors: { title: "Your mirrors", make: homeView },
  new: { title: "New mirror", make: newMirrorView },
};

export const VIEWS = {
  overview: { tab: "Overview", make: overviewView },
  traffic: { tab: "Traffic", make: trafficView },
  rules: { tab: "Rules", make: rulesView },
  search: { tab: "Search", make: searchView },
  changes: { tab: "Changes", make: changesView },
  keep: { tab: "Keep", make: keepView },
  url: { make: urlView },
  read: { make: readView },
  compare: { make: compareView },
};

// Called once, when the archive is there and before any view but the Overview shows.
export function setUpMirror() {
  announceExports();
}
