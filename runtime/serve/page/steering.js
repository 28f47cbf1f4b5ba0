// What the heading of a run or a batch has: how it stands, and the buttons that cancel and resume it.

import { api } from "./api.js";
import { action, badge, el } from "./dom.js";
import { spending } from "./words.js";

export const standing = ({ usage, status }) => [el("span.quiet", {}, `${spending(usage)} `), badge(status)];

// `following` is what `follow` gave for the run.
export const steer = (label, run, verb, following) => action(label, () => api(`/runs/${run}/${verb}`, {}).finally(following.refresh));
