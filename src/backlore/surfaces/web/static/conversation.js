// A session in windows: more are loaded as you scroll, far ones are dropped, new events arrive.
import { part, repeat } from "./parts.js";

const MOST_WINDOWS = 6;
const LEAD = 130; // Pixels that the header and the bar cover.
const conversation = document.getElementById("conversation");
const links = {
  earlier: document.querySelector(".more[rel=prev]"),
  later: document.querySelector(".more[rel=next]"),
};
const unfold = document.querySelector("[data-unfold]");
const blocks = () => [...conversation.querySelectorAll(".block:not([hidden])")];
const topBlock = () => blocks().find((block) => block.getBoundingClientRect().bottom > LEAD);
const idOf = (block) => block.id.slice(2);
const at = (side, id) => `${conversation.dataset.address}&${side}=${id}`;
let isBusy = false;
let hasMoved = false; // The address no longer gives what is on the page.

function mark(root) {
  const terms = new URLSearchParams(location.search).getAll("mark").filter(Boolean);
  if (!terms.length) return;
  const escaped = terms.map((term) => term.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  const pattern = new RegExp(escaped.join("|"), "gi");
  for (const text of root.querySelectorAll(".prose, .code")) {
    const walker = document.createTreeWalker(text, NodeFilter.SHOW_TEXT);
    const nodes = [];
    // Colours and emphasis cut a match into several nodes.
    for (let start = 0; walker.nextNode(); start += walker.currentNode.length) {
      nodes.push([walker.currentNode, start]);
    }
    for (const match of [...text.textContent.matchAll(pattern)].slice(0, 300).reverse()) {
      for (const [node, start] of nodes) {
        const first = Math.max(0, match.index - start);
        const last = Math.min(node.length, match.index + match[0].length - start);
        if (first >= last) continue;
        const range = new Range();
        range.setStart(node, first);
        range.setEnd(node, last);
        range.surroundContents(document.createElement("mark"));
      }
    }
  }
}

function reveal(root) {
  const line = root.querySelector("#hit");
  const target = line?.querySelector("mark") ?? line ?? root.querySelector("mark") ?? root;
  const box = target.closest(".code");
  if (box) {
    const above = target.getBoundingClientRect().top - box.getBoundingClientRect().top;
    box.scrollTop += above - box.clientHeight / 2;
  }
  const { top, bottom } = target.getBoundingClientRect();
  if (top < LEAD || bottom > innerHeight - 60) scrollBy(0, top - innerHeight * 0.45);
}

// A window's edge may part a result from its call, or repeat a day.
function tidy() {
  for (const block of conversation.querySelectorAll("[data-answers]:not([hidden])")) {
    const call = document.getElementById(`b-${block.dataset.answers}`)?.querySelector(".tool");
    if (!call) continue;
    const result = block.querySelector(".result");
    if (!call.querySelector(`#${result.id}`)) call.append(result);
    if (result.matches(".failed") && !call.matches(".failed")) {
      call.classList.add("failed");
      call.querySelector("time").before(block.querySelector(".bad"));
    }
    if (result.matches(".focus")) call.open = true;
    call.parentElement.append(...block.querySelectorAll(".subagent"));
    block.replaceChildren();
    block.hidden = true;
  }
  let day;
  for (const block of blocks()) {
    block.querySelector(".day").hidden = block.dataset.day === day;
    day = block.dataset.day;
  }
  const edges = { earlier: conversation.firstElementChild, later: conversation.lastElementChild };
  for (const [side, link] of Object.entries(links)) {
    link.hidden = !edges[side].dataset[side];
    if (!link.hidden) link.href = edges[side].dataset[side];
  }
}

// Without moving what is being read.
function change(work) {
  const anchor = topBlock()?.lastElementChild;
  const top = anchor?.getBoundingClientRect().top;
  work();
  tidy();
  if (anchor?.isConnected) scrollBy(0, anchor.getBoundingClientRect().top - top);
}

function add(section, side) {
  if (unfold?.ariaPressed === "true") section.querySelectorAll("details").forEach((d) => (d.open = true));
  conversation[side === "earlier" ? "prepend" : "append"](section);
  const far = side === "earlier" ? conversation.lastElementChild : conversation.firstElementChild;
  const { top, bottom } = far.getBoundingClientRect();
  if (conversation.children.length > MOST_WINDOWS && (bottom < -2000 || top > innerHeight + 2000)) {
    far.remove();
    const last = conversation.lastElementChild;
    if (side === "earlier") last.dataset.later = at("after", last.dataset.last);
  }
  hasMoved = true;
}

async function load(side) {
  if (isBusy || links[side].hidden) return;
  isBusy = true;
  const section = (await part(links[side].href, "window"))?.querySelector(".window");
  isBusy = false;
  if (!section) return;
  change(() => add(section, side));
  loadIfNear();
}

function loadIfNear() {
  if (!links.later.hidden && links.later.getBoundingClientRect().top < innerHeight + 1200) load("later");
  else if (links.earlier.getBoundingClientRect().bottom > -600) load("earlier");
}

// The last few blocks are fetched again: output grows, and a command gets its exit code.
async function follow() {
  if (isBusy || !links.later.hidden) return;
  isBusy = true;
  const from = [...conversation.querySelectorAll(".block")].slice(-3)[0];
  const found = await part(from ? at("from", idOf(from)) : conversation.dataset.address, "window");
  isBusy = false;
  const section = found?.querySelector(".window");
  if (!section) return;
  const end = () => conversation.getBoundingClientRect().bottom - innerHeight;
  const wasAtEnd = end() < 40;
  let hasNews = false;
  change(() => {
    for (const block of section.querySelectorAll(".block")) {
      const old = document.getElementById(block.id);
      if (!old) continue;
      if (old.hidden || old.dataset.state === block.dataset.state) block.remove();
      else {
        if (old.querySelector("details[open]")) block.querySelector("details").open = true;
        old.replaceWith(block);
        block.querySelectorAll(".output .code").forEach((box) => (box.scrollTop = box.scrollHeight));
        hasNews = true;
      }
    }
    const [last, fresh] = [conversation.lastElementChild, section.querySelector(".block")];
    Object.assign(last.dataset, section.dataset.later && { later: section.dataset.later });
    if (!fresh) return;
    hasNews = true;
    document.getElementById("nothing")?.remove();
    last.querySelector(".last-gaps")?.remove();
    if (last.children.length < 60) {
      last.append(...section.children);
      last.dataset.last = section.dataset.last;
    } else {
      section.dataset.earlier = at("before", idOf(fresh));
      add(section, "later");
    }
  });
  if (!hasNews) return;
  if (wasAtEnd) scrollBy(0, Math.max(0, end() + 32));
  const journal = await part(conversation.dataset.address, "journal");
  if (journal) document.getElementById("journal").replaceChildren(journal);
}

async function turnText(pager, address, toEnd) {
  const text = (await part(address, "text"))?.querySelector(".text");
  if (!text) return;
  document.getElementById("hit")?.removeAttribute("id");
  pager.closest(".text").replaceWith(text);
  history.replaceState(null, "", address);
  const box = text.querySelector(".code");
  box?.focus({ preventScroll: true });
  if (box && toEnd) box.scrollTop = box.scrollHeight;
  else reveal(text);
}

addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  const shown = document.getElementById(`b-${link.dataset.event}`);
  if (link.matches(".more")) load(link === links.later ? "later" : "earlier");
  else if (link.closest(".text-pager")) turnText(link, link.href, "end" in link.dataset);
  else if (shown) {
    if (location.hash) location.hash = "closed"; // On a phone, the outline covers the page.
    history.replaceState(null, "", link.href);
    shown.scrollIntoView();
    shown.querySelector("[data-item]").focus({ preventScroll: true });
  } else return;
  event.preventDefault();
});

conversation.addEventListener("submit", (event) => {
  event.preventDefault();
  turnText(event.target, `/event?${new URLSearchParams(new FormData(event.target))}`);
});

unfold?.addEventListener("click", () => {
  const open = unfold.ariaPressed !== "true";
  unfold.ariaPressed = open;
  change(() => conversation.querySelectorAll("details").forEach((each) => (each.open = open)));
});

function settled() {
  const top = topBlock();
  if (!top) return;
  const focus = conversation.querySelector(".focus")?.getBoundingClientRect();
  const isFocusSeen = focus && focus.bottom > 0 && focus.top < innerHeight;
  if (hasMoved && !isFocusSeen) history.replaceState(null, "", at("at", idOf(top)));
  const outline = [...document.querySelectorAll("[data-event]")];
  const current = outline.findLast(
    (link) => document.getElementById(`b-${link.dataset.event}`)?.getBoundingClientRect().top < 200,
  );
  if (current) outline.forEach((link) => (link.ariaCurrent = link === current ? "true" : null));
}

tidy();
const { scroll } = conversation.dataset;
const focus = conversation.querySelector(".focus");
if (scroll) history.scrollRestoration = "manual";
if (focus) {
  mark(focus);
  focus.closest(".block").querySelector("[data-item]")?.focus({ preventScroll: true, focusVisible: false });
  reveal(focus);
} else if (scroll === "end") scrollBy(0, conversation.getBoundingClientRect().bottom - innerHeight + 32);
else if (scroll) (document.getElementById(`b-${scroll}`) ?? document.getElementById(`e-${scroll}`))?.scrollIntoView();

new IntersectionObserver(([head]) => (document.getElementById("place").hidden = head.isIntersecting), {
  rootMargin: "-52px 0px 0px",
}).observe(document.querySelector(".session-head h1"));

let settling;
addEventListener("scroll", () => {
  loadIfNear();
  clearTimeout(settling);
  settling = setTimeout(settled, 150);
});
loadIfNear();
repeat(1500, follow);
