// Posts the text at each change, and puts the answer on the page. The server has escaped all that it sends.
"use strict";

const MOST_OPEN_REQUESTS = 2; // fast typing must not build a queue, and one slow answer must not hold up the next
const MOST_KEYS_SENT = 2000;
const box = document.querySelector("textarea");
const chat = document.querySelector("[name=chat]");
const sections = [...document.querySelectorAll("section")];
const paragraphsShown = sections.map(() => []);

let knownParagraphs = new Map(); // HTML by its key, which the server need not send again
let newestVersion = 0;
let sentVersion = 0;
let shownVersion = 0;
let openRequests = 0;

async function fetchDrawing() {
  // The server refuses a huge text before reading it, which a browser may report as a broken connection.
  if ([...box.value].length > Number(box.dataset.limit)) return { error: box.dataset.tooLong };
  const known = knownParagraphs; // another answer may replace it before this one comes
  const keys = [...known.keys()].slice(0, MOST_KEYS_SENT);
  const body = JSON.stringify({ text: box.value, is_chat: chat.checked, known_keys: keys });
  try {
    const response = await fetch(".", { method: "POST", headers: { "Content-Type": "application/json" }, body });
    if (!response.ok) return { error: await response.text() };
    const columns = await response.json();
    const complete = ({ paragraphs }) => paragraphs.map(([key, html]) => [key, html ?? known.get(key)]);
    const keyed = columns.map(complete);
    knownParagraphs = new Map(keyed.flat());
    return { columns: columns.map(({ header }, index) => ({ header, paragraphs: keyed[index].map(([, html]) => html) })) };
  } catch {
    return { error: "There is no answer. Is tokplug show --serve still running?" };
  }
}

async function sendNewest() {
  if (sentVersion === newestVersion || openRequests === MOST_OPEN_REQUESTS) return;
  const version = (sentVersion = newestVersion);
  openRequests += 1;
  const answer = await fetchDrawing();
  openRequests -= 1;
  sendNewest();
  if (version > shownVersion) {
    shownVersion = version;
    draw(answer);
  }
}

// After an error the columns are emptied, since they would belong to another text.
function draw({ columns = [], error = "" }) {
  document.getElementById("error").textContent = error;
  sections.forEach((section, index) => {
    const { header = "", paragraphs = [] } = columns[index] ?? {};
    section.firstElementChild.innerHTML = header;
    replaceChanged(section.lastElementChild, paragraphsShown[index], paragraphs);
    paragraphsShown[index] = paragraphs;
  });
}

// Keeps the paragraphs at the start and at the end that have not changed.
function replaceChanged(container, before, after) {
  const shorter = Math.min(before.length, after.length);
  let head = 0;
  while (head < shorter && before[head] === after[head]) head += 1;
  let tail = 0;
  while (head + tail < shorter && before.at(-1 - tail) === after.at(-1 - tail)) tail += 1;

  const changed = new Range();
  changed.setStart(container, head);
  changed.setEnd(container, before.length - tail);
  changed.deleteContents();
  changed.insertNode(changed.createContextualFragment(after.slice(head, after.length - tail).join("")));
}

function noteChange() {
  newestVersion += 1;
  sendNewest();
}

box.addEventListener("input", noteChange);
chat.addEventListener("change", noteChange);
noteChange();
