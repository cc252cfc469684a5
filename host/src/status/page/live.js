"use strict";

const main = document.querySelector("main");
const REFRESH_MS = 1000;
const GIVE_UP_MS = 60_000;

// The job's clock in the last answer, when that clock last moved, and how long the move took.
let clock = document.getElementById("status").dataset.seconds;
let movedAt = Date.now();
let usualGap = REFRESH_MS;
let reachable = true;

// Makes the children of `shown` equal to those of `fresh`. A node that stays keeps its scroll
// position, its tooltip and any text selected in it.
function patch(shown, fresh) {
  const olds = [...shown.childNodes];
  const news = [...fresh.childNodes];
  olds.slice(news.length).forEach((old) => old.remove());
  news.forEach((node, index) => {
    const old = olds[index];
    if (!old) return shown.append(node);
    if (old.isEqualNode(node)) return;
    if (old.nodeName !== node.nodeName || !(old instanceof Element)) return old.replaceWith(node);
    for (const name of old.getAttributeNames()) {
      if (!node.hasAttribute(name)) old.removeAttribute(name);
    }
    for (const { name, value } of node.attributes) old.setAttribute(name, value);
    patch(old, node);
  });
}

// Takes back "running" and the like once the job's clock stands still. An ended job has no clock.
function checkForSilence() {
  const late = Date.now() - movedAt > Math.min(2 * usualGap + REFRESH_MS, 10_000);
  if (clock === undefined || (reachable && !late)) return;
  const status = document.getElementById("status");
  status.className = "tag failed";
  status.textContent = reachable ? "not answering" : "ended or out of reach";
  const since = new Date(movedAt).toLocaleTimeString();
  document.getElementById("notice").textContent =
    `No news from the coordinator since ${since}. This page shows the job as it was then.`;
}

// A later job may serve its own page here, and may end before this one could ask. So this page stays
// with the job that it has, and says so.
function stop() {
  clearInterval(silence);
  const notice = document.getElementById("notice");
  const state = clock === undefined ? `This job had ended by ${new Date().toLocaleTimeString()}.` : notice.textContent;
  notice.textContent = `${state} The page no longer updates: reload it to see a later job.`;
}

async function refresh() {
  const began = Date.now();
  try {
    // For a page that gives its number, the server waits a moment or until the job ends.
    const headers = { "Mr-Page": main.dataset.page };
    const response = await fetch("sections", { headers, signal: AbortSignal.timeout(60_000) });
    if (!response.ok) throw new Error(response.statusText);
    const fresh = document.createElement("template");
    fresh.innerHTML = await response.text();
    const { seconds } = fresh.content.getElementById("status").dataset;
    if (seconds !== clock) {
      usualGap = Math.max(Date.now() - began, REFRESH_MS);
      movedAt = Date.now();
      clock = seconds;
    }
    patch(main, fresh.content);
    reachable = true;
  } catch {
    reachable = false;
  }
  checkForSilence();
  if (clock === undefined || (!reachable && Date.now() - movedAt > GIVE_UP_MS)) return stop();
  // A browser delays the timers of a hidden tab by up to a minute, so none is used without need.
  const rest = REFRESH_MS - (Date.now() - began);
  if (rest > 0) setTimeout(refresh, rest);
  else refresh();
}

const silence = setInterval(checkForSilence, 250);
if (clock === undefined) stop();
else refresh();
