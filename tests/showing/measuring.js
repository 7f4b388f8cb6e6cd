// What the browser tests measure in a page.

function textsIn(root) {
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
  const texts = [];
  while (walker.nextNode()) texts.push(walker.currentNode);
  return texts;
}

function boxOf(text, start = 0, end = text.length) {
  const range = new Range();
  range.setStart(text, start);
  range.setEnd(text, end);
  return range.getBoundingClientRect();
}

// The characters of each paragraph of pieces, in the order in which they are drawn, without joiners.
function paragraphsFromTheLeft() {
  return [...document.querySelectorAll(".tokplug-pieces p")].map((line) =>
    textsIn(line)
      .flatMap((text) => text.data.split("").map((letter, place) => ({ letter, box: boxOf(text, place, place + 1) })))
      .filter(({ letter }) => letter !== "\u200d")
      .sort((a, b) => a.box.left - b.box.left)
      .map(({ letter }) => letter)
      .join(""),
  );
}

// The cells whose text sticks out of them, or that lie beyond the page although their frame does not scroll.
function clippedCells() {
  const sticksOut = (inner, outer) => inner.width && (inner.left < outer.left - 1 || inner.right > outer.right + 1);
  const scrolls = (cell) => getComputedStyle(cell.closest(".frame")).overflowX === "auto";
  const isClipped = (cell) =>
    (!scrolls(cell) && sticksOut(cell.getBoundingClientRect(), document.body.getBoundingClientRect())) ||
    textsIn(cell).some((text) => sticksOut(boxOf(text), cell.getBoundingClientRect()));
  return [...document.querySelectorAll("th, td")].filter(isClipped).map((cell) => cell.textContent);
}

function brokenNumbers() {
  const isBroken = (text) => boxOf(text, 0, 1).top !== boxOf(text, text.length - 1).top;
  return [...document.querySelectorAll(".number")].flatMap(textsIn).filter(isBroken).map((text) => text.data);
}

function wrappedRows() {
  const tops = (row) => new Set([...row.cells].map((cell) => cell.getBoundingClientRect().top));
  return [...document.querySelectorAll("tr")].filter((row) => tops(row).size > 1).map((row) => row.textContent);
}

function laidOver(colour, below) {
  const [red, green, blue, alpha = 1] = colour.match(/[\d.]+/g).map(Number);
  return [red, green, blue].map((value, channel) => alpha * value + (1 - alpha) * below[channel]);
}

function backgroundOf(element) {
  if (!element) return [255, 255, 255];
  return laidOver(getComputedStyle(element).backgroundColor, backgroundOf(element.parentElement));
}

// Relative luminance and the contrast ratio are those of WCAG 2.
function luminance(colour) {
  const linear = (value) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4);
  const [red, green, blue] = colour.map((value) => linear(value / 255));
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
}

function contrastOf(element) {
  const background = backgroundOf(element);
  const ink = laidOver(getComputedStyle(element).color, background);
  const both = [luminance(ink) + 0.05, luminance(background) + 0.05];
  return Math.max(...both) / Math.min(...both);
}

function leastContrast() {
  const texts = textsIn(document.querySelector("main")).filter((text) => text.data.trim());
  return Math.min(...texts.map((text) => contrastOf(text.parentElement)));
}

function isDark() {
  return luminance(backgroundOf(document.body)) < 0.5;
}
